<routes>
  <vType id="car" length="4.5"/>
  <flow id="w0" type="car" from="left0A0" to="C0right0" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="w0_turning" type="car" from="left0A0" to="B0bottom1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="e0" type="car" from="right0C0" to="A0left0" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="e0_turning" type="car" from="right0C0" to="B2top1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="s0" type="car" from="bottom0A0" to="A2top0" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="s0_turning" type="car" from="bottom0A0" to="C1right1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="n0" type="car" from="top0A2" to="A0bottom0" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="n0_turning" type="car" from="top0A2" to="A1left1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="w1" type="car" from="left1A1" to="C1right1" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="w1_turning" type="car" from="left1A1" to="B0bottom1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="e1" type="car" from="right1C1" to="A1left1" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="e1_turning" type="car" from="right1C1" to="B2top1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="s1" type="car" from="bottom1B0" to="B2top1" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="s1_turning" type="car" from="bottom1B0" to="C1right1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="n1" type="car" from="top1B2" to="B0bottom1" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="n1_turning" type="car" from="top1B2" to="A1left1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="w2" type="car" from="left2A2" to="C2right2" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="w2_turning" type="car" from="left2A2" to="B0bottom1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="e2" type="car" from="right2C2" to="A2left2" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="e2_turning" type="car" from="right2C2" to="B2top1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="s2" type="car" from="bottom2C0" to="C2top2" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="s2_turning" type="car" from="bottom2C0" to="C1right1" end="3600" probability="0.01" departSpeed="desired"/>
  <flow id="n2" type="car" from="top2C2" to="C0bottom2" end="3600" probability="0.03" departSpeed="desired"/>
  <flow id="n2_turning" type="car" from="top2C2" to="A1left1" end="3600" probability="0.01" departSpeed="desired"/>
</routes>
