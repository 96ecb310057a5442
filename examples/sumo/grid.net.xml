<?xml version="1.0" encoding="UTF-8"?>

<!-- Made by netgenerate: a grid of three by three signalled junctions, 250 m apart. -->
<net version="1.20" junctionCornerDetail="5" limitTurnSpeed="5.50" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="http://sumo.dlr.de/xsd/net_file.xsd">

    <location netOffset="0.00,0.00" convBoundary="0.00,0.00,900.00,900.00" origBoundary="0.00,0.00,900.00,900.00" projParameter="!"/>

    <edge id=":A0_0" function="internal">
        <lane id=":A0_0_0" index="0" speed="6.51" length="9.03" shape="198.40,207.20 198.05,204.75 197.00,203.00 195.25,201.95 192.80,201.60"/>
    </edge>
    <edge id=":A0_1" function="internal">
        <lane id=":A0_1_0" index="0" speed="13.89" length="14.40" shape="198.40,207.20 198.40,192.80"/>
    </edge>
    <edge id=":A0_2" function="internal">
        <lane id=":A0_2_0" index="0" speed="8.00" length="4.07" shape="198.40,207.20 198.95,203.35 199.04,203.20"/>
    </edge>
    <edge id=":A0_12" function="internal">
        <lane id=":A0_12_0" index="0" speed="8.00" length="10.13" shape="199.04,203.20 200.60,200.60 203.35,198.95 207.20,198.40"/>
    </edge>
    <edge id=":A0_3" function="internal">
        <lane id=":A0_3_0" index="0" speed="6.51" length="9.03" shape="207.20,201.60 204.75,201.95 203.00,203.00 201.95,204.75 201.60,207.20"/>
    </edge>
    <edge id=":A0_4" function="internal">
        <lane id=":A0_4_0" index="0" speed="13.89" length="14.40" shape="207.20,201.60 192.80,201.60"/>
    </edge>
    <edge id=":A0_5" function="internal">
        <lane id=":A0_5_0" index="0" speed="8.00" length="4.07" shape="207.20,201.60 203.35,201.05 203.20,200.96"/>
    </edge>
    <edge id=":A0_13" function="internal">
        <lane id=":A0_13_0" index="0" speed="8.00" length="10.13" shape="203.20,200.96 200.60,199.40 198.95,196.65 198.40,192.80"/>
    </edge>
    <edge id=":A0_6" function="internal">
        <lane id=":A0_6_0" index="0" speed="6.51" length="9.03" shape="201.60,192.80 201.95,195.25 203.00,197.00 204.75,198.05 207.20,198.40"/>
    </edge>
    <edge id=":A0_7" function="internal">
        <lane id=":A0_7_0" index="0" speed="13.89" length="14.40" shape="201.60,192.80 201.60,207.20"/>
    </edge>
    <edge id=":A0_8" function="internal">
        <lane id=":A0_8_0" index="0" speed="8.00" length="4.07" shape="201.60,192.80 201.05,196.65 200.96,196.80"/>
    </edge>
    <edge id=":A0_14" function="internal">
        <lane id=":A0_14_0" index="0" speed="8.00" length="10.13" shape="200.96,196.80 199.40,199.40 196.65,201.05 192.80,201.60"/>
    </edge>
    <edge id=":A0_9" function="internal">
        <lane id=":A0_9_0" index="0" speed="6.51" length="9.03" shape="192.80,198.40 195.25,198.05 197.00,197.00 198.05,195.25 198.40,192.80"/>
    </edge>
    <edge id=":A0_10" function="internal">
        <lane id=":A0_10_0" index="0" speed="13.89" length="14.40" shape="192.80,198.40 207.20,198.40"/>
    </edge>
    <edge id=":A0_11" function="internal">
        <lane id=":A0_11_0" index="0" speed="8.00" length="4.07" shape="192.80,198.40 196.65,198.95 196.80,199.04"/>
    </edge>
    <edge id=":A0_15" function="internal">
        <lane id=":A0_15_0" index="0" speed="8.00" length="10.13" shape="196.80,199.04 199.40,200.60 201.05,203.35 201.60,207.20"/>
    </edge>
    <edge id=":A1_0" function="internal">
        <lane id=":A1_0_0" index="0" speed="6.51" length="9.03" shape="198.40,457.20 198.05,454.75 197.00,453.00 195.25,451.95 192.80,451.60"/>
    </edge>
    <edge id=":A1_1" function="internal">
        <lane id=":A1_1_0" index="0" speed="13.89" length="14.40" shape="198.40,457.20 198.40,442.80"/>
    </edge>
    <edge id=":A1_2" function="internal">
        <lane id=":A1_2_0" index="0" speed="8.00" length="4.07" shape="198.40,457.20 198.95,453.35 199.04,453.20"/>
    </edge>
    <edge id=":A1_12" function="internal">
        <lane id=":A1_12_0" index="0" speed="8.00" length="10.13" shape="199.04,453.20 200.60,450.60 203.35,448.95 207.20,448.40"/>
    </edge>
    <edge id=":A1_3" function="internal">
        <lane id=":A1_3_0" index="0" speed="6.51" length="9.03" shape="207.20,451.60 204.75,451.95 203.00,453.00 201.95,454.75 201.60,457.20"/>
    </edge>
    <edge id=":A1_4" function="internal">
        <lane id=":A1_4_0" index="0" speed="13.89" length="14.40" shape="207.20,451.60 192.80,451.60"/>
    </edge>
    <edge id=":A1_5" function="internal">
        <lane id=":A1_5_0" index="0" speed="8.00" length="4.07" shape="207.20,451.60 203.35,451.05 203.20,450.96"/>
    </edge>
    <edge id=":A1_13" function="internal">
        <lane id=":A1_13_0" index="0" speed="8.00" length="10.13" shape="203.20,450.96 200.60,449.40 198.95,446.65 198.40,442.80"/>
    </edge>
    <edge id=":A1_6" function="internal">
        <lane id=":A1_6_0" index="0" speed="6.51" length="9.03" shape="201.60,442.80 201.95,445.25 203.00,447.00 204.75,448.05 207.20,448.40"/>
    </edge>
    <edge id=":A1_7" function="internal">
        <lane id=":A1_7_0" index="0" speed="13.89" length="14.40" shape="201.60,442.80 201.60,457.20"/>
    </edge>
    <edge id=":A1_8" function="internal">
        <lane id=":A1_8_0" index="0" speed="8.00" length="4.07" shape="201.60,442.80 201.05,446.65 200.96,446.80"/>
    </edge>
    <edge id=":A1_14" function="internal">
        <lane id=":A1_14_0" index="0" speed="8.00" length="10.13" shape="200.96,446.80 199.40,449.40 196.65,451.05 192.80,451.60"/>
    </edge>
    <edge id=":A1_9" function="internal">
        <lane id=":A1_9_0" index="0" speed="6.51" length="9.03" shape="192.80,448.40 195.25,448.05 197.00,447.00 198.05,445.25 198.40,442.80"/>
    </edge>
    <edge id=":A1_10" function="internal">
        <lane id=":A1_10_0" index="0" speed="13.89" length="14.40" shape="192.80,448.40 207.20,448.40"/>
    </edge>
    <edge id=":A1_11" function="internal">
        <lane id=":A1_11_0" index="0" speed="8.00" length="4.07" shape="192.80,448.40 196.65,448.95 196.80,449.04"/>
    </edge>
    <edge id=":A1_15" function="internal">
        <lane id=":A1_15_0" index="0" speed="8.00" length="10.13" shape="196.80,449.04 199.40,450.60 201.05,453.35 201.60,457.20"/>
    </edge>
    <edge id=":A2_0" function="internal">
        <lane id=":A2_0_0" index="0" speed="6.51" length="9.03" shape="198.40,707.20 198.05,704.75 197.00,703.00 195.25,701.95 192.80,701.60"/>
    </edge>
    <edge id=":A2_1" function="internal">
        <lane id=":A2_1_0" index="0" speed="13.89" length="14.40" shape="198.40,707.20 198.40,692.80"/>
    </edge>
    <edge id=":A2_2" function="internal">
        <lane id=":A2_2_0" index="0" speed="8.00" length="4.07" shape="198.40,707.20 198.95,703.35 199.04,703.20"/>
    </edge>
    <edge id=":A2_12" function="internal">
        <lane id=":A2_12_0" index="0" speed="8.00" length="10.13" shape="199.04,703.20 200.60,700.60 203.35,698.95 207.20,698.40"/>
    </edge>
    <edge id=":A2_3" function="internal">
        <lane id=":A2_3_0" index="0" speed="6.51" length="9.03" shape="207.20,701.60 204.75,701.95 203.00,703.00 201.95,704.75 201.60,707.20"/>
    </edge>
    <edge id=":A2_4" function="internal">
        <lane id=":A2_4_0" index="0" speed="13.89" length="14.40" shape="207.20,701.60 192.80,701.60"/>
    </edge>
    <edge id=":A2_5" function="internal">
        <lane id=":A2_5_0" index="0" speed="8.00" length="4.07" shape="207.20,701.60 203.35,701.05 203.20,700.96"/>
    </edge>
    <edge id=":A2_13" function="internal">
        <lane id=":A2_13_0" index="0" speed="8.00" length="10.13" shape="203.20,700.96 200.60,699.40 198.95,696.65 198.40,692.80"/>
    </edge>
    <edge id=":A2_6" function="internal">
        <lane id=":A2_6_0" index="0" speed="6.51" length="9.03" shape="201.60,692.80 201.95,695.25 203.00,697.00 204.75,698.05 207.20,698.40"/>
    </edge>
    <edge id=":A2_7" function="internal">
        <lane id=":A2_7_0" index="0" speed="13.89" length="14.40" shape="201.60,692.80 201.60,707.20"/>
    </edge>
    <edge id=":A2_8" function="internal">
        <lane id=":A2_8_0" index="0" speed="8.00" length="4.07" shape="201.60,692.80 201.05,696.65 200.96,696.80"/>
    </edge>
    <edge id=":A2_14" function="internal">
        <lane id=":A2_14_0" index="0" speed="8.00" length="10.13" shape="200.96,696.80 199.40,699.40 196.65,701.05 192.80,701.60"/>
    </edge>
    <edge id=":A2_9" function="internal">
        <lane id=":A2_9_0" index="0" speed="6.51" length="9.03" shape="192.80,698.40 195.25,698.05 197.00,697.00 198.05,695.25 198.40,692.80"/>
    </edge>
    <edge id=":A2_10" function="internal">
        <lane id=":A2_10_0" index="0" speed="13.89" length="14.40" shape="192.80,698.40 207.20,698.40"/>
    </edge>
    <edge id=":A2_11" function="internal">
        <lane id=":A2_11_0" index="0" speed="8.00" length="4.07" shape="192.80,698.40 196.65,698.95 196.80,699.04"/>
    </edge>
    <edge id=":A2_15" function="internal">
        <lane id=":A2_15_0" index="0" speed="8.00" length="10.13" shape="196.80,699.04 199.40,700.60 201.05,703.35 201.60,707.20"/>
    </edge>
    <edge id=":B0_0" function="internal">
        <lane id=":B0_0_0" index="0" speed="6.51" length="9.03" shape="448.40,207.20 448.05,204.75 447.00,203.00 445.25,201.95 442.80,201.60"/>
    </edge>
    <edge id=":B0_1" function="internal">
        <lane id=":B0_1_0" index="0" speed="13.89" length="14.40" shape="448.40,207.20 448.40,192.80"/>
    </edge>
    <edge id=":B0_2" function="internal">
        <lane id=":B0_2_0" index="0" speed="8.00" length="4.07" shape="448.40,207.20 448.95,203.35 449.04,203.20"/>
    </edge>
    <edge id=":B0_12" function="internal">
        <lane id=":B0_12_0" index="0" speed="8.00" length="10.13" shape="449.04,203.20 450.60,200.60 453.35,198.95 457.20,198.40"/>
    </edge>
    <edge id=":B0_3" function="internal">
        <lane id=":B0_3_0" index="0" speed="6.51" length="9.03" shape="457.20,201.60 454.75,201.95 453.00,203.00 451.95,204.75 451.60,207.20"/>
    </edge>
    <edge id=":B0_4" function="internal">
        <lane id=":B0_4_0" index="0" speed="13.89" length="14.40" shape="457.20,201.60 442.80,201.60"/>
    </edge>
    <edge id=":B0_5" function="internal">
        <lane id=":B0_5_0" index="0" speed="8.00" length="4.07" shape="457.20,201.60 453.35,201.05 453.20,200.96"/>
    </edge>
    <edge id=":B0_13" function="internal">
        <lane id=":B0_13_0" index="0" speed="8.00" length="10.13" shape="453.20,200.96 450.60,199.40 448.95,196.65 448.40,192.80"/>
    </edge>
    <edge id=":B0_6" function="internal">
        <lane id=":B0_6_0" index="0" speed="6.51" length="9.03" shape="451.60,192.80 451.95,195.25 453.00,197.00 454.75,198.05 457.20,198.40"/>
    </edge>
    <edge id=":B0_7" function="internal">
        <lane id=":B0_7_0" index="0" speed="13.89" length="14.40" shape="451.60,192.80 451.60,207.20"/>
    </edge>
    <edge id=":B0_8" function="internal">
        <lane id=":B0_8_0" index="0" speed="8.00" length="4.07" shape="451.60,192.80 451.05,196.65 450.96,196.80"/>
    </edge>
    <edge id=":B0_14" function="internal">
        <lane id=":B0_14_0" index="0" speed="8.00" length="10.13" shape="450.96,196.80 449.40,199.40 446.65,201.05 442.80,201.60"/>
    </edge>
    <edge id=":B0_9" function="internal">
        <lane id=":B0_9_0" index="0" speed="6.51" length="9.03" shape="442.80,198.40 445.25,198.05 447.00,197.00 448.05,195.25 448.40,192.80"/>
    </edge>
    <edge id=":B0_10" function="internal">
        <lane id=":B0_10_0" index="0" speed="13.89" length="14.40" shape="442.80,198.40 457.20,198.40"/>
    </edge>
    <edge id=":B0_11" function="internal">
        <lane id=":B0_11_0" index="0" speed="8.00" length="4.07" shape="442.80,198.40 446.65,198.95 446.80,199.04"/>
    </edge>
    <edge id=":B0_15" function="internal">
        <lane id=":B0_15_0" index="0" speed="8.00" length="10.13" shape="446.80,199.04 449.40,200.60 451.05,203.35 451.60,207.20"/>
    </edge>
    <edge id=":B1_0" function="internal">
        <lane id=":B1_0_0" index="0" speed="6.51" length="9.03" shape="448.40,457.20 448.05,454.75 447.00,453.00 445.25,451.95 442.80,451.60"/>
    </edge>
    <edge id=":B1_1" function="internal">
        <lane id=":B1_1_0" index="0" speed="13.89" length="14.40" shape="448.40,457.20 448.40,442.80"/>
    </edge>
    <edge id=":B1_2" function="internal">
        <lane id=":B1_2_0" index="0" speed="8.00" length="4.07" shape="448.40,457.20 448.95,453.35 449.04,453.20"/>
    </edge>
    <edge id=":B1_12" function="internal">
        <lane id=":B1_12_0" index="0" speed="8.00" length="10.13" shape="449.04,453.20 450.60,450.60 453.35,448.95 457.20,448.40"/>
    </edge>
    <edge id=":B1_3" function="internal">
        <lane id=":B1_3_0" index="0" speed="6.51" length="9.03" shape="457.20,451.60 454.75,451.95 453.00,453.00 451.95,454.75 451.60,457.20"/>
    </edge>
    <edge id=":B1_4" function="internal">
        <lane id=":B1_4_0" index="0" speed="13.89" length="14.40" shape="457.20,451.60 442.80,451.60"/>
    </edge>
    <edge id=":B1_5" function="internal">
        <lane id=":B1_5_0" index="0" speed="8.00" length="4.07" shape="457.20,451.60 453.35,451.05 453.20,450.96"/>
    </edge>
    <edge id=":B1_13" function="internal">
        <lane id=":B1_13_0" index="0" speed="8.00" length="10.13" shape="453.20,450.96 450.60,449.40 448.95,446.65 448.40,442.80"/>
    </edge>
    <edge id=":B1_6" function="internal">
        <lane id=":B1_6_0" index="0" speed="6.51" length="9.03" shape="451.60,442.80 451.95,445.25 453.00,447.00 454.75,448.05 457.20,448.40"/>
    </edge>
    <edge id=":B1_7" function="internal">
        <lane id=":B1_7_0" index="0" speed="13.89" length="14.40" shape="451.60,442.80 451.60,457.20"/>
    </edge>
    <edge id=":B1_8" function="internal">
        <lane id=":B1_8_0" index="0" speed="8.00" length="4.07" shape="451.60,442.80 451.05,446.65 450.96,446.80"/>
    </edge>
    <edge id=":B1_14" function="internal">
        <lane id=":B1_14_0" index="0" speed="8.00" length="10.13" shape="450.96,446.80 449.40,449.40 446.65,451.05 442.80,451.60"/>
    </edge>
    <edge id=":B1_9" function="internal">
        <lane id=":B1_9_0" index="0" speed="6.51" length="9.03" shape="442.80,448.40 445.25,448.05 447.00,447.00 448.05,445.25 448.40,442.80"/>
    </edge>
    <edge id=":B1_10" function="internal">
        <lane id=":B1_10_0" index="0" speed="13.89" length="14.40" shape="442.80,448.40 457.20,448.40"/>
    </edge>
    <edge id=":B1_11" function="internal">
        <lane id=":B1_11_0" index="0" speed="8.00" length="4.07" shape="442.80,448.40 446.65,448.95 446.80,449.04"/>
    </edge>
    <edge id=":B1_15" function="internal">
        <lane id=":B1_15_0" index="0" speed="8.00" length="10.13" shape="446.80,449.04 449.40,450.60 451.05,453.35 451.60,457.20"/>
    </edge>
    <edge id=":B2_0" function="internal">
        <lane id=":B2_0_0" index="0" speed="6.51" length="9.03" shape="448.40,707.20 448.05,704.75 447.00,703.00 445.25,701.95 442.80,701.60"/>
    </edge>
    <edge id=":B2_1" function="internal">
        <lane id=":B2_1_0" index="0" speed="13.89" length="14.40" shape="448.40,707.20 448.40,692.80"/>
    </edge>
    <edge id=":B2_2" function="internal">
        <lane id=":B2_2_0" index="0" speed="8.00" length="4.07" shape="448.40,707.20 448.95,703.35 449.04,703.20"/>
    </edge>
    <edge id=":B2_12" function="internal">
        <lane id=":B2_12_0" index="0" speed="8.00" length="10.13" shape="449.04,703.20 450.60,700.60 453.35,698.95 457.20,698.40"/>
    </edge>
    <edge id=":B2_3" function="internal">
        <lane id=":B2_3_0" index="0" speed="6.51" length="9.03" shape="457.20,701.60 454.75,701.95 453.00,703.00 451.95,704.75 451.60,707.20"/>
    </edge>
    <edge id=":B2_4" function="internal">
        <lane id=":B2_4_0" index="0" speed="13.89" length="14.40" shape="457.20,701.60 442.80,701.60"/>
    </edge>
    <edge id=":B2_5" function="internal">
        <lane id=":B2_5_0" index="0" speed="8.00" length="4.07" shape="457.20,701.60 453.35,701.05 453.20,700.96"/>
    </edge>
    <edge id=":B2_13" function="internal">
        <lane id=":B2_13_0" index="0" speed="8.00" length="10.13" shape="453.20,700.96 450.60,699.40 448.95,696.65 448.40,692.80"/>
    </edge>
    <edge id=":B2_6" function="internal">
        <lane id=":B2_6_0" index="0" speed="6.51" length="9.03" shape="451.60,692.80 451.95,695.25 453.00,697.00 454.75,698.05 457.20,698.40"/>
    </edge>
    <edge id=":B2_7" function="internal">
        <lane id=":B2_7_0" index="0" speed="13.89" length="14.40" shape="451.60,692.80 451.60,707.20"/>
    </edge>
    <edge id=":B2_8" function="internal">
        <lane id=":B2_8_0" index="0" speed="8.00" length="4.07" shape="451.60,692.80 451.05,696.65 450.96,696.80"/>
    </edge>
    <edge id=":B2_14" function="internal">
        <lane id=":B2_14_0" index="0" speed="8.00" length="10.13" shape="450.96,696.80 449.40,699.40 446.65,701.05 442.80,701.60"/>
    </edge>
    <edge id=":B2_9" function="internal">
        <lane id=":B2_9_0" index="0" speed="6.51" length="9.03" shape="442.80,698.40 445.25,698.05 447.00,697.00 448.05,695.25 448.40,692.80"/>
    </edge>
    <edge id=":B2_10" function="internal">
        <lane id=":B2_10_0" index="0" speed="13.89" length="14.40" shape="442.80,698.40 457.20,698.40"/>
    </edge>
    <edge id=":B2_11" function="internal">
        <lane id=":B2_11_0" index="0" speed="8.00" length="4.07" shape="442.80,698.40 446.65,698.95 446.80,699.04"/>
    </edge>
    <edge id=":B2_15" function="internal">
        <lane id=":B2_15_0" index="0" speed="8.00" length="10.13" shape="446.80,699.04 449.40,700.60 451.05,703.35 451.60,707.20"/>
    </edge>
    <edge id=":C0_0" function="internal">
        <lane id=":C0_0_0" index="0" speed="6.51" length="9.03" shape="698.40,207.20 698.05,204.75 697.00,203.00 695.25,201.95 692.80,201.60"/>
    </edge>
    <edge id=":C0_1" function="internal">
        <lane id=":C0_1_0" index="0" speed="13.89" length="14.40" shape="698.40,207.20 698.40,192.80"/>
    </edge>
    <edge id=":C0_2" function="internal">
        <lane id=":C0_2_0" index="0" speed="8.00" length="4.07" shape="698.40,207.20 698.95,203.35 699.04,203.20"/>
    </edge>
    <edge id=":C0_12" function="internal">
        <lane id=":C0_12_0" index="0" speed="8.00" length="10.13" shape="699.04,203.20 700.60,200.60 703.35,198.95 707.20,198.40"/>
    </edge>
    <edge id=":C0_3" function="internal">
        <lane id=":C0_3_0" index="0" speed="6.51" length="9.03" shape="707.20,201.60 704.75,201.95 703.00,203.00 701.95,204.75 701.60,207.20"/>
    </edge>
    <edge id=":C0_4" function="internal">
        <lane id=":C0_4_0" index="0" speed="13.89" length="14.40" shape="707.20,201.60 692.80,201.60"/>
    </edge>
    <edge id=":C0_5" function="internal">
        <lane id=":C0_5_0" index="0" speed="8.00" length="4.07" shape="707.20,201.60 703.35,201.05 703.20,200.96"/>
    </edge>
    <edge id=":C0_13" function="internal">
        <lane id=":C0_13_0" index="0" speed="8.00" length="10.13" shape="703.20,200.96 700.60,199.40 698.95,196.65 698.40,192.80"/>
    </edge>
    <edge id=":C0_6" function="internal">
        <lane id=":C0_6_0" index="0" speed="6.51" length="9.03" shape="701.60,192.80 701.95,195.25 703.00,197.00 704.75,198.05 707.20,198.40"/>
    </edge>
    <edge id=":C0_7" function="internal">
        <lane id=":C0_7_0" index="0" speed="13.89" length="14.40" shape="701.60,192.80 701.60,207.20"/>
    </edge>
    <edge id=":C0_8" function="internal">
        <lane id=":C0_8_0" index="0" speed="8.00" length="4.07" shape="701.60,192.80 701.05,196.65 700.96,196.80"/>
    </edge>
    <edge id=":C0_14" function="internal">
        <lane id=":C0_14_0" index="0" speed="8.00" length="10.13" shape="700.96,196.80 699.40,199.40 696.65,201.05 692.80,201.60"/>
    </edge>
    <edge id=":C0_9" function="internal">
        <lane id=":C0_9_0" index="0" speed="6.51" length="9.03" shape="692.80,198.40 695.25,198.05 697.00,197.00 698.05,195.25 698.40,192.80"/>
    </edge>
    <edge id=":C0_10" function="internal">
        <lane id=":C0_10_0" index="0" speed="13.89" length="14.40" shape="692.80,198.40 707.20,198.40"/>
    </edge>
    <edge id=":C0_11" function="internal">
        <lane id=":C0_11_0" index="0" speed="8.00" length="4.07" shape="692.80,198.40 696.65,198.95 696.80,199.04"/>
    </edge>
    <edge id=":C0_15" function="internal">
        <lane id=":C0_15_0" index="0" speed="8.00" length="10.13" shape="696.80,199.04 699.40,200.60 701.05,203.35 701.60,207.20"/>
    </edge>
    <edge id=":C1_0" function="internal">
        <lane id=":C1_0_0" index="0" speed="6.51" length="9.03" shape="698.40,457.20 698.05,454.75 697.00,453.00 695.25,451.95 692.80,451.60"/>
    </edge>
    <edge id=":C1_1" function="internal">
        <lane id=":C1_1_0" index="0" speed="13.89" length="14.40" shape="698.40,457.20 698.40,442.80"/>
    </edge>
    <edge id=":C1_2" function="internal">
        <lane id=":C1_2_0" index="0" speed="8.00" length="4.07" shape="698.40,457.20 698.95,453.35 699.04,453.20"/>
    </edge>
    <edge id=":C1_12" function="internal">
        <lane id=":C1_12_0" index="0" speed="8.00" length="10.13" shape="699.04,453.20 700.60,450.60 703.35,448.95 707.20,448.40"/>
    </edge>
    <edge id=":C1_3" function="internal">
        <lane id=":C1_3_0" index="0" speed="6.51" length="9.03" shape="707.20,451.60 704.75,451.95 703.00,453.00 701.95,454.75 701.60,457.20"/>
    </edge>
    <edge id=":C1_4" function="internal">
        <lane id=":C1_4_0" index="0" speed="13.89" length="14.40" shape="707.20,451.60 692.80,451.60"/>
    </edge>
    <edge id=":C1_5" function="internal">
        <lane id=":C1_5_0" index="0" speed="8.00" length="4.07" shape="707.20,451.60 703.35,451.05 703.20,450.96"/>
    </edge>
    <edge id=":C1_13" function="internal">
        <lane id=":C1_13_0" index="0" speed="8.00" length="10.13" shape="703.20,450.96 700.60,449.40 698.95,446.65 698.40,442.80"/>
    </edge>
    <edge id=":C1_6" function="internal">
        <lane id=":C1_6_0" index="0" speed="6.51" length="9.03" shape="701.60,442.80 701.95,445.25 703.00,447.00 704.75,448.05 707.20,448.40"/>
    </edge>
    <edge id=":C1_7" function="internal">
        <lane id=":C1_7_0" index="0" speed="13.89" length="14.40" shape="701.60,442.80 701.60,457.20"/>
    </edge>
    <edge id=":C1_8" function="internal">
        <lane id=":C1_8_0" index="0" speed="8.00" length="4.07" shape="701.60,442.80 701.05,446.65 700.96,446.80"/>
    </edge>
    <edge id=":C1_14" function="internal">
        <lane id=":C1_14_0" index="0" speed="8.00" length="10.13" shape="700.96,446.80 699.40,449.40 696.65,451.05 692.80,451.60"/>
    </edge>
    <edge id=":C1_9" function="internal">
        <lane id=":C1_9_0" index="0" speed="6.51" length="9.03" shape="692.80,448.40 695.25,448.05 697.00,447.00 698.05,445.25 698.40,442.80"/>
    </edge>
    <edge id=":C1_10" function="internal">
        <lane id=":C1_10_0" index="0" speed="13.89" length="14.40" shape="692.80,448.40 707.20,448.40"/>
    </edge>
    <edge id=":C1_11" function="internal">
        <lane id=":C1_11_0" index="0" speed="8.00" length="4.07" shape="692.80,448.40 696.65,448.95 696.80,449.04"/>
    </edge>
    <edge id=":C1_15" function="internal">
        <lane id=":C1_15_0" index="0" speed="8.00" length="10.13" shape="696.80,449.04 699.40,450.60 701.05,453.35 701.60,457.20"/>
    </edge>
    <edge id=":C2_0" function="internal">
        <lane id=":C2_0_0" index="0" speed="6.51" length="9.03" shape="698.40,707.20 698.05,704.75 697.00,703.00 695.25,701.95 692.80,701.60"/>
    </edge>
    <edge id=":C2_1" function="internal">
        <lane id=":C2_1_0" index="0" speed="13.89" length="14.40" shape="698.40,707.20 698.40,692.80"/>
    </edge>
    <edge id=":C2_2" function="internal">
        <lane id=":C2_2_0" index="0" speed="8.00" length="4.07" shape="698.40,707.20 698.95,703.35 699.04,703.20"/>
    </edge>
    <edge id=":C2_12" function="internal">
        <lane id=":C2_12_0" index="0" speed="8.00" length="10.13" shape="699.04,703.20 700.60,700.60 703.35,698.95 707.20,698.40"/>
    </edge>
    <edge id=":C2_3" function="internal">
        <lane id=":C2_3_0" index="0" speed="6.51" length="9.03" shape="707.20,701.60 704.75,701.95 703.00,703.00 701.95,704.75 701.60,707.20"/>
    </edge>
    <edge id=":C2_4" function="internal">
        <lane id=":C2_4_0" index="0" speed="13.89" length="14.40" shape="707.20,701.60 692.80,701.60"/>
    </edge>
    <edge id=":C2_5" function="internal">
        <lane id=":C2_5_0" index="0" speed="8.00" length="4.07" shape="707.20,701.60 703.35,701.05 703.20,700.96"/>
    </edge>
    <edge id=":C2_13" function="internal">
        <lane id=":C2_13_0" index="0" speed="8.00" length="10.13" shape="703.20,700.96 700.60,699.40 698.95,696.65 698.40,692.80"/>
    </edge>
    <edge id=":C2_6" function="internal">
        <lane id=":C2_6_0" index="0" speed="6.51" length="9.03" shape="701.60,692.80 701.95,695.25 703.00,697.00 704.75,698.05 707.20,698.40"/>
    </edge>
    <edge id=":C2_7" function="internal">
        <lane id=":C2_7_0" index="0" speed="13.89" length="14.40" shape="701.60,692.80 701.60,707.20"/>
    </edge>
    <edge id=":C2_8" function="internal">
        <lane id=":C2_8_0" index="0" speed="8.00" length="4.07" shape="701.60,692.80 701.05,696.65 700.96,696.80"/>
    </edge>
    <edge id=":C2_14" function="internal">
        <lane id=":C2_14_0" index="0" speed="8.00" length="10.13" shape="700.96,696.80 699.40,699.40 696.65,701.05 692.80,701.60"/>
    </edge>
    <edge id=":C2_9" function="internal">
        <lane id=":C2_9_0" index="0" speed="6.51" length="9.03" shape="692.80,698.40 695.25,698.05 697.00,697.00 698.05,695.25 698.40,692.80"/>
    </edge>
    <edge id=":C2_10" function="internal">
        <lane id=":C2_10_0" index="0" speed="13.89" length="14.40" shape="692.80,698.40 707.20,698.40"/>
    </edge>
    <edge id=":C2_11" function="internal">
        <lane id=":C2_11_0" index="0" speed="8.00" length="4.07" shape="692.80,698.40 696.65,698.95 696.80,699.04"/>
    </edge>
    <edge id=":C2_15" function="internal">
        <lane id=":C2_15_0" index="0" speed="8.00" length="10.13" shape="696.80,699.04 699.40,700.60 701.05,703.35 701.60,707.20"/>
    </edge>

    <edge id="A0A1" from="A0" to="A1" priority="-1">
        <lane id="A0A1_0" index="0" speed="13.89" length="235.60" shape="201.60,207.20 201.60,442.80"/>
    </edge>
    <edge id="A0B0" from="A0" to="B0" priority="-1">
        <lane id="A0B0_0" index="0" speed="13.89" length="235.60" shape="207.20,198.40 442.80,198.40"/>
    </edge>
    <edge id="A0bottom0" from="A0" to="bottom0" priority="-1">
        <lane id="A0bottom0_0" index="0" speed="13.89" length="192.80" shape="198.40,192.80 198.40,0.00"/>
    </edge>
    <edge id="A0left0" from="A0" to="left0" priority="-1">
        <lane id="A0left0_0" index="0" speed="13.89" length="192.80" shape="192.80,201.60 0.00,201.60"/>
    </edge>
    <edge id="A1A0" from="A1" to="A0" priority="-1">
        <lane id="A1A0_0" index="0" speed="13.89" length="235.60" shape="198.40,442.80 198.40,207.20"/>
    </edge>
    <edge id="A1A2" from="A1" to="A2" priority="-1">
        <lane id="A1A2_0" index="0" speed="13.89" length="235.60" shape="201.60,457.20 201.60,692.80"/>
    </edge>
    <edge id="A1B1" from="A1" to="B1" priority="-1">
        <lane id="A1B1_0" index="0" speed="13.89" length="235.60" shape="207.20,448.40 442.80,448.40"/>
    </edge>
    <edge id="A1left1" from="A1" to="left1" priority="-1">
        <lane id="A1left1_0" index="0" speed="13.89" length="192.80" shape="192.80,451.60 0.00,451.60"/>
    </edge>
    <edge id="A2A1" from="A2" to="A1" priority="-1">
        <lane id="A2A1_0" index="0" speed="13.89" length="235.60" shape="198.40,692.80 198.40,457.20"/>
    </edge>
    <edge id="A2B2" from="A2" to="B2" priority="-1">
        <lane id="A2B2_0" index="0" speed="13.89" length="235.60" shape="207.20,698.40 442.80,698.40"/>
    </edge>
    <edge id="A2left2" from="A2" to="left2" priority="-1">
        <lane id="A2left2_0" index="0" speed="13.89" length="192.80" shape="192.80,701.60 0.00,701.60"/>
    </edge>
    <edge id="A2top0" from="A2" to="top0" priority="-1">
        <lane id="A2top0_0" index="0" speed="13.89" length="192.80" shape="201.60,707.20 201.60,900.00"/>
    </edge>
    <edge id="B0A0" from="B0" to="A0" priority="-1">
        <lane id="B0A0_0" index="0" speed="13.89" length="235.60" shape="442.80,201.60 207.20,201.60"/>
    </edge>
    <edge id="B0B1" from="B0" to="B1" priority="-1">
        <lane id="B0B1_0" index="0" speed="13.89" length="235.60" shape="451.60,207.20 451.60,442.80"/>
    </edge>
    <edge id="B0C0" from="B0" to="C0" priority="-1">
        <lane id="B0C0_0" index="0" speed="13.89" length="235.60" shape="457.20,198.40 692.80,198.40"/>
    </edge>
    <edge id="B0bottom1" from="B0" to="bottom1" priority="-1">
        <lane id="B0bottom1_0" index="0" speed="13.89" length="192.80" shape="448.40,192.80 448.40,0.00"/>
    </edge>
    <edge id="B1A1" from="B1" to="A1" priority="-1">
        <lane id="B1A1_0" index="0" speed="13.89" length="235.60" shape="442.80,451.60 207.20,451.60"/>
    </edge>
    <edge id="B1B0" from="B1" to="B0" priority="-1">
        <lane id="B1B0_0" index="0" speed="13.89" length="235.60" shape="448.40,442.80 448.40,207.20"/>
    </edge>
    <edge id="B1B2" from="B1" to="B2" priority="-1">
        <lane id="B1B2_0" index="0" speed="13.89" length="235.60" shape="451.60,457.20 451.60,692.80"/>
    </edge>
    <edge id="B1C1" from="B1" to="C1" priority="-1">
        <lane id="B1C1_0" index="0" speed="13.89" length="235.60" shape="457.20,448.40 692.80,448.40"/>
    </edge>
    <edge id="B2A2" from="B2" to="A2" priority="-1">
        <lane id="B2A2_0" index="0" speed="13.89" length="235.60" shape="442.80,701.60 207.20,701.60"/>
    </edge>
    <edge id="B2B1" from="B2" to="B1" priority="-1">
        <lane id="B2B1_0" index="0" speed="13.89" length="235.60" shape="448.40,692.80 448.40,457.20"/>
    </edge>
    <edge id="B2C2" from="B2" to="C2" priority="-1">
        <lane id="B2C2_0" index="0" speed="13.89" length="235.60" shape="457.20,698.40 692.80,698.40"/>
    </edge>
    <edge id="B2top1" from="B2" to="top1" priority="-1">
        <lane id="B2top1_0" index="0" speed="13.89" length="192.80" shape="451.60,707.20 451.60,900.00"/>
    </edge>
    <edge id="C0B0" from="C0" to="B0" priority="-1">
        <lane id="C0B0_0" index="0" speed="13.89" length="235.60" shape="692.80,201.60 457.20,201.60"/>
    </edge>
    <edge id="C0C1" from="C0" to="C1" priority="-1">
        <lane id="C0C1_0" index="0" speed="13.89" length="235.60" shape="701.60,207.20 701.60,442.80"/>
    </edge>
    <edge id="C0bottom2" from="C0" to="bottom2" priority="-1">
        <lane id="C0bottom2_0" index="0" speed="13.89" length="192.80" shape="698.40,192.80 698.40,0.00"/>
    </edge>
    <edge id="C0right0" from="C0" to="right0" priority="-1">
        <lane id="C0right0_0" index="0" speed="13.89" length="192.80" shape="707.20,198.40 900.00,198.40"/>
    </edge>
    <edge id="C1B1" from="C1" to="B1" priority="-1">
        <lane id="C1B1_0" index="0" speed="13.89" length="235.60" shape="692.80,451.60 457.20,451.60"/>
    </edge>
    <edge id="C1C0" from="C1" to="C0" priority="-1">
        <lane id="C1C0_0" index="0" speed="13.89" length="235.60" shape="698.40,442.80 698.40,207.20"/>
    </edge>
    <edge id="C1C2" from="C1" to="C2" priority="-1">
        <lane id="C1C2_0" index="0" speed="13.89" length="235.60" shape="701.60,457.20 701.60,692.80"/>
    </edge>
    <edge id="C1right1" from="C1" to="right1" priority="-1">
        <lane id="C1right1_0" index="0" speed="13.89" length="192.80" shape="707.20,448.40 900.00,448.40"/>
    </edge>
    <edge id="C2B2" from="C2" to="B2" priority="-1">
        <lane id="C2B2_0" index="0" speed="13.89" length="235.60" shape="692.80,701.60 457.20,701.60"/>
    </edge>
    <edge id="C2C1" from="C2" to="C1" priority="-1">
        <lane id="C2C1_0" index="0" speed="13.89" length="235.60" shape="698.40,692.80 698.40,457.20"/>
    </edge>
    <edge id="C2right2" from="C2" to="right2" priority="-1">
        <lane id="C2right2_0" index="0" speed="13.89" length="192.80" shape="707.20,698.40 900.00,698.40"/>
    </edge>
    <edge id="C2top2" from="C2" to="top2" priority="-1">
        <lane id="C2top2_0" index="0" speed="13.89" length="192.80" shape="701.60,707.20 701.60,900.00"/>
    </edge>
    <edge id="bottom0A0" from="bottom0" to="A0" priority="-1">
        <lane id="bottom0A0_0" index="0" speed="13.89" length="192.80" shape="201.60,0.00 201.60,192.80"/>
    </edge>
    <edge id="bottom1B0" from="bottom1" to="B0" priority="-1">
        <lane id="bottom1B0_0" index="0" speed="13.89" length="192.80" shape="451.60,0.00 451.60,192.80"/>
    </edge>
    <edge id="bottom2C0" from="bottom2" to="C0" priority="-1">
        <lane id="bottom2C0_0" index="0" speed="13.89" length="192.80" shape="701.60,0.00 701.60,192.80"/>
    </edge>
    <edge id="left0A0" from="left0" to="A0" priority="-1">
        <lane id="left0A0_0" index="0" speed="13.89" length="192.80" shape="0.00,198.40 192.80,198.40"/>
    </edge>
    <edge id="left1A1" from="left1" to="A1" priority="-1">
        <lane id="left1A1_0" index="0" speed="13.89" length="192.80" shape="0.00,448.40 192.80,448.40"/>
    </edge>
    <edge id="left2A2" from="left2" to="A2" priority="-1">
        <lane id="left2A2_0" index="0" speed="13.89" length="192.80" shape="0.00,698.40 192.80,698.40"/>
    </edge>
    <edge id="right0C0" from="right0" to="C0" priority="-1">
        <lane id="right0C0_0" index="0" speed="13.89" length="192.80" shape="900.00,201.60 707.20,201.60"/>
    </edge>
    <edge id="right1C1" from="right1" to="C1" priority="-1">
        <lane id="right1C1_0" index="0" speed="13.89" length="192.80" shape="900.00,451.60 707.20,451.60"/>
    </edge>
    <edge id="right2C2" from="right2" to="C2" priority="-1">
        <lane id="right2C2_0" index="0" speed="13.89" length="192.80" shape="900.00,701.60 707.20,701.60"/>
    </edge>
    <edge id="top0A2" from="top0" to="A2" priority="-1">
        <lane id="top0A2_0" index="0" speed="13.89" length="192.80" shape="198.40,900.00 198.40,707.20"/>
    </edge>
    <edge id="top1B2" from="top1" to="B2" priority="-1">
        <lane id="top1B2_0" index="0" speed="13.89" length="192.80" shape="448.40,900.00 448.40,707.20"/>
    </edge>
    <edge id="top2C2" from="top2" to="C2" priority="-1">
        <lane id="top2C2_0" index="0" speed="13.89" length="192.80" shape="698.40,900.00 698.40,707.20"/>
    </edge>

    <tlLogic id="A0" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="A1" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="A2" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="B0" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="B1" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="B2" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="C0" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="C1" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>
    <tlLogic id="C2" type="static" programID="0" offset="0">
        <phase duration="27" state="GGgrrrGGgrrr"/>
        <phase duration="3"  state="yyyrrryyyrrr"/>
        <phase duration="27" state="rrrGGgrrrGGg"/>
        <phase duration="3"  state="rrryyyrrryyy"/>
    </tlLogic>

    <junction id="A0" type="traffic_light" x="200.00" y="200.00" incLanes="A1A0_0 B0A0_0 bottom0A0_0 left0A0_0" intLanes=":A0_0_0 :A0_1_0 :A0_12_0 :A0_3_0 :A0_4_0 :A0_13_0 :A0_6_0 :A0_7_0 :A0_14_0 :A0_9_0 :A0_10_0 :A0_15_0" shape="196.80,207.20 203.20,207.20 203.64,204.98 204.20,204.20 204.98,203.64 205.98,203.31 207.20,203.20 207.20,196.80 204.98,196.36 204.20,195.80 203.64,195.02 203.31,194.02 203.20,192.80 196.80,192.80 196.36,195.02 195.80,195.80 195.02,196.36 194.02,196.69 192.80,196.80 192.80,203.20 195.02,203.64 195.80,204.20 196.36,204.98 196.69,205.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100111100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="111110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100011" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110011110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="A1" type="traffic_light" x="200.00" y="450.00" incLanes="A2A1_0 B1A1_0 A0A1_0 left1A1_0" intLanes=":A1_0_0 :A1_1_0 :A1_12_0 :A1_3_0 :A1_4_0 :A1_13_0 :A1_6_0 :A1_7_0 :A1_14_0 :A1_9_0 :A1_10_0 :A1_15_0" shape="196.80,457.20 203.20,457.20 203.64,454.98 204.20,454.20 204.98,453.64 205.98,453.31 207.20,453.20 207.20,446.80 204.98,446.36 204.20,445.80 203.64,445.02 203.31,444.02 203.20,442.80 196.80,442.80 196.36,445.02 195.80,445.80 195.02,446.36 194.02,446.69 192.80,446.80 192.80,453.20 195.02,453.64 195.80,454.20 196.36,454.98 196.69,455.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100011100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="111110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100111" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110011110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="A2" type="traffic_light" x="200.00" y="700.00" incLanes="top0A2_0 B2A2_0 A1A2_0 left2A2_0" intLanes=":A2_0_0 :A2_1_0 :A2_12_0 :A2_3_0 :A2_4_0 :A2_13_0 :A2_6_0 :A2_7_0 :A2_14_0 :A2_9_0 :A2_10_0 :A2_15_0" shape="196.80,707.20 203.20,707.20 203.64,704.98 204.20,704.20 204.98,703.64 205.98,703.31 207.20,703.20 207.20,696.80 204.98,696.36 204.20,695.80 203.64,695.02 203.31,694.02 203.20,692.80 196.80,692.80 196.36,695.02 195.80,695.80 195.02,696.36 194.02,696.69 192.80,696.80 192.80,703.20 195.02,703.64 195.80,704.20 196.36,704.98 196.69,705.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100011100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="111110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100111" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110011110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="B0" type="traffic_light" x="450.00" y="200.00" incLanes="B1B0_0 C0B0_0 bottom1B0_0 A0B0_0" intLanes=":B0_0_0 :B0_1_0 :B0_12_0 :B0_3_0 :B0_4_0 :B0_13_0 :B0_6_0 :B0_7_0 :B0_14_0 :B0_9_0 :B0_10_0 :B0_15_0" shape="446.80,207.20 453.20,207.20 453.64,204.98 454.20,204.20 454.98,203.64 455.98,203.31 457.20,203.20 457.20,196.80 454.98,196.36 454.20,195.80 453.64,195.02 453.31,194.02 453.20,192.80 446.80,192.80 446.36,195.02 445.80,195.80 445.02,196.36 444.02,196.69 442.80,196.80 442.80,203.20 445.02,203.64 445.80,204.20 446.36,204.98 446.69,205.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100111100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="011110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100011" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110111110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="B1" type="traffic_light" x="450.00" y="450.00" incLanes="B2B1_0 C1B1_0 B0B1_0 A1B1_0" intLanes=":B1_0_0 :B1_1_0 :B1_12_0 :B1_3_0 :B1_4_0 :B1_13_0 :B1_6_0 :B1_7_0 :B1_14_0 :B1_9_0 :B1_10_0 :B1_15_0" shape="446.80,457.20 453.20,457.20 453.64,454.98 454.20,454.20 454.98,453.64 455.98,453.31 457.20,453.20 457.20,446.80 454.98,446.36 454.20,445.80 453.64,445.02 453.31,444.02 453.20,442.80 446.80,442.80 446.36,445.02 445.80,445.80 445.02,446.36 444.02,446.69 442.80,446.80 442.80,453.20 445.02,453.64 445.80,454.20 446.36,454.98 446.69,455.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100011100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="011110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100111" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110111110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="B2" type="traffic_light" x="450.00" y="700.00" incLanes="top1B2_0 C2B2_0 B1B2_0 A2B2_0" intLanes=":B2_0_0 :B2_1_0 :B2_12_0 :B2_3_0 :B2_4_0 :B2_13_0 :B2_6_0 :B2_7_0 :B2_14_0 :B2_9_0 :B2_10_0 :B2_15_0" shape="446.80,707.20 453.20,707.20 453.64,704.98 454.20,704.20 454.98,703.64 455.98,703.31 457.20,703.20 457.20,696.80 454.98,696.36 454.20,695.80 453.64,695.02 453.31,694.02 453.20,692.80 446.80,692.80 446.36,695.02 445.80,695.80 445.02,696.36 444.02,696.69 442.80,696.80 442.80,703.20 445.02,703.64 445.80,704.20 446.36,704.98 446.69,705.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100011100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="011110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100111" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110111110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="C0" type="traffic_light" x="700.00" y="200.00" incLanes="C1C0_0 right0C0_0 bottom2C0_0 B0C0_0" intLanes=":C0_0_0 :C0_1_0 :C0_12_0 :C0_3_0 :C0_4_0 :C0_13_0 :C0_6_0 :C0_7_0 :C0_14_0 :C0_9_0 :C0_10_0 :C0_15_0" shape="696.80,207.20 703.20,207.20 703.64,204.98 704.20,204.20 704.98,203.64 705.98,203.31 707.20,203.20 707.20,196.80 704.98,196.36 704.20,195.80 703.64,195.02 703.31,194.02 703.20,192.80 696.80,192.80 696.36,195.02 695.80,195.80 695.02,196.36 694.02,196.69 692.80,196.80 692.80,203.20 695.02,203.64 695.80,204.20 696.36,204.98 696.69,205.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100111100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="011110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100011" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110111110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="C1" type="traffic_light" x="700.00" y="450.00" incLanes="C2C1_0 right1C1_0 C0C1_0 B1C1_0" intLanes=":C1_0_0 :C1_1_0 :C1_12_0 :C1_3_0 :C1_4_0 :C1_13_0 :C1_6_0 :C1_7_0 :C1_14_0 :C1_9_0 :C1_10_0 :C1_15_0" shape="696.80,457.20 703.20,457.20 703.64,454.98 704.20,454.20 704.98,453.64 705.98,453.31 707.20,453.20 707.20,446.80 704.98,446.36 704.20,445.80 703.64,445.02 703.31,444.02 703.20,442.80 696.80,442.80 696.36,445.02 695.80,445.80 695.02,446.36 694.02,446.69 692.80,446.80 692.80,453.20 695.02,453.64 695.80,454.20 696.36,454.98 696.69,455.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100011100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="011110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100111" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110111110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="C2" type="traffic_light" x="700.00" y="700.00" incLanes="top2C2_0 right2C2_0 C1C2_0 B2C2_0" intLanes=":C2_0_0 :C2_1_0 :C2_12_0 :C2_3_0 :C2_4_0 :C2_13_0 :C2_6_0 :C2_7_0 :C2_14_0 :C2_9_0 :C2_10_0 :C2_15_0" shape="696.80,707.20 703.20,707.20 703.64,704.98 704.20,704.20 704.98,703.64 705.98,703.31 707.20,703.20 707.20,696.80 704.98,696.36 704.20,695.80 703.64,695.02 703.31,694.02 703.20,692.80 696.80,692.80 696.36,695.02 695.80,695.80 695.02,696.36 694.02,696.69 692.80,696.80 692.80,703.20 695.02,703.64 695.80,704.20 696.36,704.98 696.69,705.98">
        <request index="0"  response="000000000000" foes="000100010000" cont="0"/>
        <request index="1"  response="100000100000" foes="111100110000" cont="0"/>
        <request index="2"  response="100011100000" foes="110111110000" cont="1"/>
        <request index="3"  response="000010000000" foes="100010000000" cont="0"/>
        <request index="4"  response="000110000111" foes="100110000111" cont="0"/>
        <request index="5"  response="011110000110" foes="111110000110" cont="1"/>
        <request index="6"  response="000000000000" foes="010000000100" cont="0"/>
        <request index="7"  response="100000100000" foes="110000111100" cont="0"/>
        <request index="8"  response="100000100111" foes="110000110111" cont="1"/>
        <request index="9"  response="000000000010" foes="000000100010" cont="0"/>
        <request index="10" response="000111000110" foes="000111100110" cont="0"/>
        <request index="11" response="000110111110" foes="000110111110" cont="1"/>
    </junction>
    <junction id="bottom0" type="dead_end" x="200.00" y="0.00" incLanes="A0bottom0_0" intLanes="" shape="200.00,0.00 196.80,0.00 200.00,0.00" fringe="outer"/>
    <junction id="bottom1" type="dead_end" x="450.00" y="0.00" incLanes="B0bottom1_0" intLanes="" shape="450.00,0.00 446.80,0.00 450.00,0.00" fringe="outer"/>
    <junction id="bottom2" type="dead_end" x="700.00" y="0.00" incLanes="C0bottom2_0" intLanes="" shape="700.00,0.00 696.80,0.00 700.00,0.00" fringe="outer"/>
    <junction id="left0" type="dead_end" x="0.00" y="200.00" incLanes="A0left0_0" intLanes="" shape="0.00,200.00 0.00,203.20 0.00,200.00" fringe="outer"/>
    <junction id="left1" type="dead_end" x="0.00" y="450.00" incLanes="A1left1_0" intLanes="" shape="0.00,450.00 0.00,453.20 0.00,450.00" fringe="outer"/>
    <junction id="left2" type="dead_end" x="0.00" y="700.00" incLanes="A2left2_0" intLanes="" shape="0.00,700.00 0.00,703.20 0.00,700.00" fringe="outer"/>
    <junction id="right0" type="dead_end" x="900.00" y="200.00" incLanes="C0right0_0" intLanes="" shape="900.00,200.00 900.00,196.80 900.00,200.00" fringe="outer"/>
    <junction id="right1" type="dead_end" x="900.00" y="450.00" incLanes="C1right1_0" intLanes="" shape="900.00,450.00 900.00,446.80 900.00,450.00" fringe="outer"/>
    <junction id="right2" type="dead_end" x="900.00" y="700.00" incLanes="C2right2_0" intLanes="" shape="900.00,700.00 900.00,696.80 900.00,700.00" fringe="outer"/>
    <junction id="top0" type="dead_end" x="200.00" y="900.00" incLanes="A2top0_0" intLanes="" shape="200.00,900.00 203.20,900.00 200.00,900.00" fringe="outer"/>
    <junction id="top1" type="dead_end" x="450.00" y="900.00" incLanes="B2top1_0" intLanes="" shape="450.00,900.00 453.20,900.00 450.00,900.00" fringe="outer"/>
    <junction id="top2" type="dead_end" x="700.00" y="900.00" incLanes="C2top2_0" intLanes="" shape="700.00,900.00 703.20,900.00 700.00,900.00" fringe="outer"/>

    <junction id=":A0_12_0" type="internal" x="199.04" y="203.20" incLanes=":A0_2_0 bottom0A0_0" intLanes=":A0_4_0 :A0_5_0 :A0_6_0 :A0_7_0 :A0_10_0 :A0_11_0"/>
    <junction id=":A0_13_0" type="internal" x="203.20" y="200.96" incLanes=":A0_5_0 left0A0_0" intLanes=":A0_1_0 :A0_2_0 :A0_7_0 :A0_8_0 :A0_9_0 :A0_10_0"/>
    <junction id=":A0_14_0" type="internal" x="200.96" y="196.80" incLanes=":A0_8_0 A1A0_0" intLanes=":A0_0_0 :A0_1_0 :A0_4_0 :A0_5_0 :A0_10_0 :A0_11_0"/>
    <junction id=":A0_15_0" type="internal" x="196.80" y="199.04" incLanes=":A0_11_0 B0A0_0" intLanes=":A0_1_0 :A0_2_0 :A0_3_0 :A0_4_0 :A0_7_0 :A0_8_0"/>
    <junction id=":A1_12_0" type="internal" x="199.04" y="453.20" incLanes=":A1_2_0 A0A1_0" intLanes=":A1_4_0 :A1_5_0 :A1_6_0 :A1_7_0 :A1_10_0 :A1_11_0"/>
    <junction id=":A1_13_0" type="internal" x="203.20" y="450.96" incLanes=":A1_5_0 left1A1_0" intLanes=":A1_1_0 :A1_2_0 :A1_7_0 :A1_8_0 :A1_9_0 :A1_10_0"/>
    <junction id=":A1_14_0" type="internal" x="200.96" y="446.80" incLanes=":A1_8_0 A2A1_0" intLanes=":A1_0_0 :A1_1_0 :A1_4_0 :A1_5_0 :A1_10_0 :A1_11_0"/>
    <junction id=":A1_15_0" type="internal" x="196.80" y="449.04" incLanes=":A1_11_0 B1A1_0" intLanes=":A1_1_0 :A1_2_0 :A1_3_0 :A1_4_0 :A1_7_0 :A1_8_0"/>
    <junction id=":A2_12_0" type="internal" x="199.04" y="703.20" incLanes=":A2_2_0 A1A2_0" intLanes=":A2_4_0 :A2_5_0 :A2_6_0 :A2_7_0 :A2_10_0 :A2_11_0"/>
    <junction id=":A2_13_0" type="internal" x="203.20" y="700.96" incLanes=":A2_5_0 left2A2_0" intLanes=":A2_1_0 :A2_2_0 :A2_7_0 :A2_8_0 :A2_9_0 :A2_10_0"/>
    <junction id=":A2_14_0" type="internal" x="200.96" y="696.80" incLanes=":A2_8_0 top0A2_0" intLanes=":A2_0_0 :A2_1_0 :A2_4_0 :A2_5_0 :A2_10_0 :A2_11_0"/>
    <junction id=":A2_15_0" type="internal" x="196.80" y="699.04" incLanes=":A2_11_0 B2A2_0" intLanes=":A2_1_0 :A2_2_0 :A2_3_0 :A2_4_0 :A2_7_0 :A2_8_0"/>
    <junction id=":B0_12_0" type="internal" x="449.04" y="203.20" incLanes=":B0_2_0 bottom1B0_0" intLanes=":B0_4_0 :B0_5_0 :B0_6_0 :B0_7_0 :B0_10_0 :B0_11_0"/>
    <junction id=":B0_13_0" type="internal" x="453.20" y="200.96" incLanes=":B0_5_0 A0B0_0" intLanes=":B0_1_0 :B0_2_0 :B0_7_0 :B0_8_0 :B0_9_0 :B0_10_0"/>
    <junction id=":B0_14_0" type="internal" x="450.96" y="196.80" incLanes=":B0_8_0 B1B0_0" intLanes=":B0_0_0 :B0_1_0 :B0_4_0 :B0_5_0 :B0_10_0 :B0_11_0"/>
    <junction id=":B0_15_0" type="internal" x="446.80" y="199.04" incLanes=":B0_11_0 C0B0_0" intLanes=":B0_1_0 :B0_2_0 :B0_3_0 :B0_4_0 :B0_7_0 :B0_8_0"/>
    <junction id=":B1_12_0" type="internal" x="449.04" y="453.20" incLanes=":B1_2_0 B0B1_0" intLanes=":B1_4_0 :B1_5_0 :B1_6_0 :B1_7_0 :B1_10_0 :B1_11_0"/>
    <junction id=":B1_13_0" type="internal" x="453.20" y="450.96" incLanes=":B1_5_0 A1B1_0" intLanes=":B1_1_0 :B1_2_0 :B1_7_0 :B1_8_0 :B1_9_0 :B1_10_0"/>
    <junction id=":B1_14_0" type="internal" x="450.96" y="446.80" incLanes=":B1_8_0 B2B1_0" intLanes=":B1_0_0 :B1_1_0 :B1_4_0 :B1_5_0 :B1_10_0 :B1_11_0"/>
    <junction id=":B1_15_0" type="internal" x="446.80" y="449.04" incLanes=":B1_11_0 C1B1_0" intLanes=":B1_1_0 :B1_2_0 :B1_3_0 :B1_4_0 :B1_7_0 :B1_8_0"/>
    <junction id=":B2_12_0" type="internal" x="449.04" y="703.20" incLanes=":B2_2_0 B1B2_0" intLanes=":B2_4_0 :B2_5_0 :B2_6_0 :B2_7_0 :B2_10_0 :B2_11_0"/>
    <junction id=":B2_13_0" type="internal" x="453.20" y="700.96" incLanes=":B2_5_0 A2B2_0" intLanes=":B2_1_0 :B2_2_0 :B2_7_0 :B2_8_0 :B2_9_0 :B2_10_0"/>
    <junction id=":B2_14_0" type="internal" x="450.96" y="696.80" incLanes=":B2_8_0 top1B2_0" intLanes=":B2_0_0 :B2_1_0 :B2_4_0 :B2_5_0 :B2_10_0 :B2_11_0"/>
    <junction id=":B2_15_0" type="internal" x="446.80" y="699.04" incLanes=":B2_11_0 C2B2_0" intLanes=":B2_1_0 :B2_2_0 :B2_3_0 :B2_4_0 :B2_7_0 :B2_8_0"/>
    <junction id=":C0_12_0" type="internal" x="699.04" y="203.20" incLanes=":C0_2_0 bottom2C0_0" intLanes=":C0_4_0 :C0_5_0 :C0_6_0 :C0_7_0 :C0_10_0 :C0_11_0"/>
    <junction id=":C0_13_0" type="internal" x="703.20" y="200.96" incLanes=":C0_5_0 B0C0_0" intLanes=":C0_1_0 :C0_2_0 :C0_7_0 :C0_8_0 :C0_9_0 :C0_10_0"/>
    <junction id=":C0_14_0" type="internal" x="700.96" y="196.80" incLanes=":C0_8_0 C1C0_0" intLanes=":C0_0_0 :C0_1_0 :C0_4_0 :C0_5_0 :C0_10_0 :C0_11_0"/>
    <junction id=":C0_15_0" type="internal" x="696.80" y="199.04" incLanes=":C0_11_0 right0C0_0" intLanes=":C0_1_0 :C0_2_0 :C0_3_0 :C0_4_0 :C0_7_0 :C0_8_0"/>
    <junction id=":C1_12_0" type="internal" x="699.04" y="453.20" incLanes=":C1_2_0 C0C1_0" intLanes=":C1_4_0 :C1_5_0 :C1_6_0 :C1_7_0 :C1_10_0 :C1_11_0"/>
    <junction id=":C1_13_0" type="internal" x="703.20" y="450.96" incLanes=":C1_5_0 B1C1_0" intLanes=":C1_1_0 :C1_2_0 :C1_7_0 :C1_8_0 :C1_9_0 :C1_10_0"/>
    <junction id=":C1_14_0" type="internal" x="700.96" y="446.80" incLanes=":C1_8_0 C2C1_0" intLanes=":C1_0_0 :C1_1_0 :C1_4_0 :C1_5_0 :C1_10_0 :C1_11_0"/>
    <junction id=":C1_15_0" type="internal" x="696.80" y="449.04" incLanes=":C1_11_0 right1C1_0" intLanes=":C1_1_0 :C1_2_0 :C1_3_0 :C1_4_0 :C1_7_0 :C1_8_0"/>
    <junction id=":C2_12_0" type="internal" x="699.04" y="703.20" incLanes=":C2_2_0 C1C2_0" intLanes=":C2_4_0 :C2_5_0 :C2_6_0 :C2_7_0 :C2_10_0 :C2_11_0"/>
    <junction id=":C2_13_0" type="internal" x="703.20" y="700.96" incLanes=":C2_5_0 B2C2_0" intLanes=":C2_1_0 :C2_2_0 :C2_7_0 :C2_8_0 :C2_9_0 :C2_10_0"/>
    <junction id=":C2_14_0" type="internal" x="700.96" y="696.80" incLanes=":C2_8_0 top2C2_0" intLanes=":C2_0_0 :C2_1_0 :C2_4_0 :C2_5_0 :C2_10_0 :C2_11_0"/>
    <junction id=":C2_15_0" type="internal" x="696.80" y="699.04" incLanes=":C2_11_0 right2C2_0" intLanes=":C2_1_0 :C2_2_0 :C2_3_0 :C2_4_0 :C2_7_0 :C2_8_0"/>

    <connection from="A0A1" to="A1B1" fromLane="0" toLane="0" via=":A1_6_0" tl="A1" linkIndex="6" dir="r" state="O"/>
    <connection from="A0A1" to="A1A2" fromLane="0" toLane="0" via=":A1_7_0" tl="A1" linkIndex="7" dir="s" state="O"/>
    <connection from="A0A1" to="A1left1" fromLane="0" toLane="0" via=":A1_8_0" tl="A1" linkIndex="8" dir="l" state="o"/>
    <connection from="A0B0" to="B0bottom1" fromLane="0" toLane="0" via=":B0_9_0" tl="B0" linkIndex="9" dir="r" state="o"/>
    <connection from="A0B0" to="B0C0" fromLane="0" toLane="0" via=":B0_10_0" tl="B0" linkIndex="10" dir="s" state="o"/>
    <connection from="A0B0" to="B0B1" fromLane="0" toLane="0" via=":B0_11_0" tl="B0" linkIndex="11" dir="l" state="o"/>
    <connection from="A1A0" to="A0left0" fromLane="0" toLane="0" via=":A0_0_0" tl="A0" linkIndex="0" dir="r" state="O"/>
    <connection from="A1A0" to="A0bottom0" fromLane="0" toLane="0" via=":A0_1_0" tl="A0" linkIndex="1" dir="s" state="O"/>
    <connection from="A1A0" to="A0B0" fromLane="0" toLane="0" via=":A0_2_0" tl="A0" linkIndex="2" dir="l" state="o"/>
    <connection from="A1A2" to="A2B2" fromLane="0" toLane="0" via=":A2_6_0" tl="A2" linkIndex="6" dir="r" state="O"/>
    <connection from="A1A2" to="A2top0" fromLane="0" toLane="0" via=":A2_7_0" tl="A2" linkIndex="7" dir="s" state="O"/>
    <connection from="A1A2" to="A2left2" fromLane="0" toLane="0" via=":A2_8_0" tl="A2" linkIndex="8" dir="l" state="o"/>
    <connection from="A1B1" to="B1B0" fromLane="0" toLane="0" via=":B1_9_0" tl="B1" linkIndex="9" dir="r" state="o"/>
    <connection from="A1B1" to="B1C1" fromLane="0" toLane="0" via=":B1_10_0" tl="B1" linkIndex="10" dir="s" state="o"/>
    <connection from="A1B1" to="B1B2" fromLane="0" toLane="0" via=":B1_11_0" tl="B1" linkIndex="11" dir="l" state="o"/>
    <connection from="A2A1" to="A1left1" fromLane="0" toLane="0" via=":A1_0_0" tl="A1" linkIndex="0" dir="r" state="O"/>
    <connection from="A2A1" to="A1A0" fromLane="0" toLane="0" via=":A1_1_0" tl="A1" linkIndex="1" dir="s" state="O"/>
    <connection from="A2A1" to="A1B1" fromLane="0" toLane="0" via=":A1_2_0" tl="A1" linkIndex="2" dir="l" state="o"/>
    <connection from="A2B2" to="B2B1" fromLane="0" toLane="0" via=":B2_9_0" tl="B2" linkIndex="9" dir="r" state="o"/>
    <connection from="A2B2" to="B2C2" fromLane="0" toLane="0" via=":B2_10_0" tl="B2" linkIndex="10" dir="s" state="o"/>
    <connection from="A2B2" to="B2top1" fromLane="0" toLane="0" via=":B2_11_0" tl="B2" linkIndex="11" dir="l" state="o"/>
    <connection from="B0A0" to="A0A1" fromLane="0" toLane="0" via=":A0_3_0" tl="A0" linkIndex="3" dir="r" state="o"/>
    <connection from="B0A0" to="A0left0" fromLane="0" toLane="0" via=":A0_4_0" tl="A0" linkIndex="4" dir="s" state="o"/>
    <connection from="B0A0" to="A0bottom0" fromLane="0" toLane="0" via=":A0_5_0" tl="A0" linkIndex="5" dir="l" state="o"/>
    <connection from="B0B1" to="B1C1" fromLane="0" toLane="0" via=":B1_6_0" tl="B1" linkIndex="6" dir="r" state="O"/>
    <connection from="B0B1" to="B1B2" fromLane="0" toLane="0" via=":B1_7_0" tl="B1" linkIndex="7" dir="s" state="O"/>
    <connection from="B0B1" to="B1A1" fromLane="0" toLane="0" via=":B1_8_0" tl="B1" linkIndex="8" dir="l" state="o"/>
    <connection from="B0C0" to="C0bottom2" fromLane="0" toLane="0" via=":C0_9_0" tl="C0" linkIndex="9" dir="r" state="o"/>
    <connection from="B0C0" to="C0right0" fromLane="0" toLane="0" via=":C0_10_0" tl="C0" linkIndex="10" dir="s" state="o"/>
    <connection from="B0C0" to="C0C1" fromLane="0" toLane="0" via=":C0_11_0" tl="C0" linkIndex="11" dir="l" state="o"/>
    <connection from="B1A1" to="A1A2" fromLane="0" toLane="0" via=":A1_3_0" tl="A1" linkIndex="3" dir="r" state="o"/>
    <connection from="B1A1" to="A1left1" fromLane="0" toLane="0" via=":A1_4_0" tl="A1" linkIndex="4" dir="s" state="o"/>
    <connection from="B1A1" to="A1A0" fromLane="0" toLane="0" via=":A1_5_0" tl="A1" linkIndex="5" dir="l" state="o"/>
    <connection from="B1B0" to="B0A0" fromLane="0" toLane="0" via=":B0_0_0" tl="B0" linkIndex="0" dir="r" state="O"/>
    <connection from="B1B0" to="B0bottom1" fromLane="0" toLane="0" via=":B0_1_0" tl="B0" linkIndex="1" dir="s" state="O"/>
    <connection from="B1B0" to="B0C0" fromLane="0" toLane="0" via=":B0_2_0" tl="B0" linkIndex="2" dir="l" state="o"/>
    <connection from="B1B2" to="B2C2" fromLane="0" toLane="0" via=":B2_6_0" tl="B2" linkIndex="6" dir="r" state="O"/>
    <connection from="B1B2" to="B2top1" fromLane="0" toLane="0" via=":B2_7_0" tl="B2" linkIndex="7" dir="s" state="O"/>
    <connection from="B1B2" to="B2A2" fromLane="0" toLane="0" via=":B2_8_0" tl="B2" linkIndex="8" dir="l" state="o"/>
    <connection from="B1C1" to="C1C0" fromLane="0" toLane="0" via=":C1_9_0" tl="C1" linkIndex="9" dir="r" state="o"/>
    <connection from="B1C1" to="C1right1" fromLane="0" toLane="0" via=":C1_10_0" tl="C1" linkIndex="10" dir="s" state="o"/>
    <connection from="B1C1" to="C1C2" fromLane="0" toLane="0" via=":C1_11_0" tl="C1" linkIndex="11" dir="l" state="o"/>
    <connection from="B2A2" to="A2top0" fromLane="0" toLane="0" via=":A2_3_0" tl="A2" linkIndex="3" dir="r" state="o"/>
    <connection from="B2A2" to="A2left2" fromLane="0" toLane="0" via=":A2_4_0" tl="A2" linkIndex="4" dir="s" state="o"/>
    <connection from="B2A2" to="A2A1" fromLane="0" toLane="0" via=":A2_5_0" tl="A2" linkIndex="5" dir="l" state="o"/>
    <connection from="B2B1" to="B1A1" fromLane="0" toLane="0" via=":B1_0_0" tl="B1" linkIndex="0" dir="r" state="O"/>
    <connection from="B2B1" to="B1B0" fromLane="0" toLane="0" via=":B1_1_0" tl="B1" linkIndex="1" dir="s" state="O"/>
    <connection from="B2B1" to="B1C1" fromLane="0" toLane="0" via=":B1_2_0" tl="B1" linkIndex="2" dir="l" state="o"/>
    <connection from="B2C2" to="C2C1" fromLane="0" toLane="0" via=":C2_9_0" tl="C2" linkIndex="9" dir="r" state="o"/>
    <connection from="B2C2" to="C2right2" fromLane="0" toLane="0" via=":C2_10_0" tl="C2" linkIndex="10" dir="s" state="o"/>
    <connection from="B2C2" to="C2top2" fromLane="0" toLane="0" via=":C2_11_0" tl="C2" linkIndex="11" dir="l" state="o"/>
    <connection from="C0B0" to="B0B1" fromLane="0" toLane="0" via=":B0_3_0" tl="B0" linkIndex="3" dir="r" state="o"/>
    <connection from="C0B0" to="B0A0" fromLane="0" toLane="0" via=":B0_4_0" tl="B0" linkIndex="4" dir="s" state="o"/>
    <connection from="C0B0" to="B0bottom1" fromLane="0" toLane="0" via=":B0_5_0" tl="B0" linkIndex="5" dir="l" state="o"/>
    <connection from="C0C1" to="C1right1" fromLane="0" toLane="0" via=":C1_6_0" tl="C1" linkIndex="6" dir="r" state="O"/>
    <connection from="C0C1" to="C1C2" fromLane="0" toLane="0" via=":C1_7_0" tl="C1" linkIndex="7" dir="s" state="O"/>
    <connection from="C0C1" to="C1B1" fromLane="0" toLane="0" via=":C1_8_0" tl="C1" linkIndex="8" dir="l" state="o"/>
    <connection from="C1B1" to="B1B2" fromLane="0" toLane="0" via=":B1_3_0" tl="B1" linkIndex="3" dir="r" state="o"/>
    <connection from="C1B1" to="B1A1" fromLane="0" toLane="0" via=":B1_4_0" tl="B1" linkIndex="4" dir="s" state="o"/>
    <connection from="C1B1" to="B1B0" fromLane="0" toLane="0" via=":B1_5_0" tl="B1" linkIndex="5" dir="l" state="o"/>
    <connection from="C1C0" to="C0B0" fromLane="0" toLane="0" via=":C0_0_0" tl="C0" linkIndex="0" dir="r" state="O"/>
    <connection from="C1C0" to="C0bottom2" fromLane="0" toLane="0" via=":C0_1_0" tl="C0" linkIndex="1" dir="s" state="O"/>
    <connection from="C1C0" to="C0right0" fromLane="0" toLane="0" via=":C0_2_0" tl="C0" linkIndex="2" dir="l" state="o"/>
    <connection from="C1C2" to="C2right2" fromLane="0" toLane="0" via=":C2_6_0" tl="C2" linkIndex="6" dir="r" state="O"/>
    <connection from="C1C2" to="C2top2" fromLane="0" toLane="0" via=":C2_7_0" tl="C2" linkIndex="7" dir="s" state="O"/>
    <connection from="C1C2" to="C2B2" fromLane="0" toLane="0" via=":C2_8_0" tl="C2" linkIndex="8" dir="l" state="o"/>
    <connection from="C2B2" to="B2top1" fromLane="0" toLane="0" via=":B2_3_0" tl="B2" linkIndex="3" dir="r" state="o"/>
    <connection from="C2B2" to="B2A2" fromLane="0" toLane="0" via=":B2_4_0" tl="B2" linkIndex="4" dir="s" state="o"/>
    <connection from="C2B2" to="B2B1" fromLane="0" toLane="0" via=":B2_5_0" tl="B2" linkIndex="5" dir="l" state="o"/>
    <connection from="C2C1" to="C1B1" fromLane="0" toLane="0" via=":C1_0_0" tl="C1" linkIndex="0" dir="r" state="O"/>
    <connection from="C2C1" to="C1C0" fromLane="0" toLane="0" via=":C1_1_0" tl="C1" linkIndex="1" dir="s" state="O"/>
    <connection from="C2C1" to="C1right1" fromLane="0" toLane="0" via=":C1_2_0" tl="C1" linkIndex="2" dir="l" state="o"/>
    <connection from="bottom0A0" to="A0B0" fromLane="0" toLane="0" via=":A0_6_0" tl="A0" linkIndex="6" dir="r" state="O"/>
    <connection from="bottom0A0" to="A0A1" fromLane="0" toLane="0" via=":A0_7_0" tl="A0" linkIndex="7" dir="s" state="O"/>
    <connection from="bottom0A0" to="A0left0" fromLane="0" toLane="0" via=":A0_8_0" tl="A0" linkIndex="8" dir="l" state="o"/>
    <connection from="bottom1B0" to="B0C0" fromLane="0" toLane="0" via=":B0_6_0" tl="B0" linkIndex="6" dir="r" state="O"/>
    <connection from="bottom1B0" to="B0B1" fromLane="0" toLane="0" via=":B0_7_0" tl="B0" linkIndex="7" dir="s" state="O"/>
    <connection from="bottom1B0" to="B0A0" fromLane="0" toLane="0" via=":B0_8_0" tl="B0" linkIndex="8" dir="l" state="o"/>
    <connection from="bottom2C0" to="C0right0" fromLane="0" toLane="0" via=":C0_6_0" tl="C0" linkIndex="6" dir="r" state="O"/>
    <connection from="bottom2C0" to="C0C1" fromLane="0" toLane="0" via=":C0_7_0" tl="C0" linkIndex="7" dir="s" state="O"/>
    <connection from="bottom2C0" to="C0B0" fromLane="0" toLane="0" via=":C0_8_0" tl="C0" linkIndex="8" dir="l" state="o"/>
    <connection from="left0A0" to="A0bottom0" fromLane="0" toLane="0" via=":A0_9_0" tl="A0" linkIndex="9" dir="r" state="o"/>
    <connection from="left0A0" to="A0B0" fromLane="0" toLane="0" via=":A0_10_0" tl="A0" linkIndex="10" dir="s" state="o"/>
    <connection from="left0A0" to="A0A1" fromLane="0" toLane="0" via=":A0_11_0" tl="A0" linkIndex="11" dir="l" state="o"/>
    <connection from="left1A1" to="A1A0" fromLane="0" toLane="0" via=":A1_9_0" tl="A1" linkIndex="9" dir="r" state="o"/>
    <connection from="left1A1" to="A1B1" fromLane="0" toLane="0" via=":A1_10_0" tl="A1" linkIndex="10" dir="s" state="o"/>
    <connection from="left1A1" to="A1A2" fromLane="0" toLane="0" via=":A1_11_0" tl="A1" linkIndex="11" dir="l" state="o"/>
    <connection from="left2A2" to="A2A1" fromLane="0" toLane="0" via=":A2_9_0" tl="A2" linkIndex="9" dir="r" state="o"/>
    <connection from="left2A2" to="A2B2" fromLane="0" toLane="0" via=":A2_10_0" tl="A2" linkIndex="10" dir="s" state="o"/>
    <connection from="left2A2" to="A2top0" fromLane="0" toLane="0" via=":A2_11_0" tl="A2" linkIndex="11" dir="l" state="o"/>
    <connection from="right0C0" to="C0C1" fromLane="0" toLane="0" via=":C0_3_0" tl="C0" linkIndex="3" dir="r" state="o"/>
    <connection from="right0C0" to="C0B0" fromLane="0" toLane="0" via=":C0_4_0" tl="C0" linkIndex="4" dir="s" state="o"/>
    <connection from="right0C0" to="C0bottom2" fromLane="0" toLane="0" via=":C0_5_0" tl="C0" linkIndex="5" dir="l" state="o"/>
    <connection from="right1C1" to="C1C2" fromLane="0" toLane="0" via=":C1_3_0" tl="C1" linkIndex="3" dir="r" state="o"/>
    <connection from="right1C1" to="C1B1" fromLane="0" toLane="0" via=":C1_4_0" tl="C1" linkIndex="4" dir="s" state="o"/>
    <connection from="right1C1" to="C1C0" fromLane="0" toLane="0" via=":C1_5_0" tl="C1" linkIndex="5" dir="l" state="o"/>
    <connection from="right2C2" to="C2top2" fromLane="0" toLane="0" via=":C2_3_0" tl="C2" linkIndex="3" dir="r" state="o"/>
    <connection from="right2C2" to="C2B2" fromLane="0" toLane="0" via=":C2_4_0" tl="C2" linkIndex="4" dir="s" state="o"/>
    <connection from="right2C2" to="C2C1" fromLane="0" toLane="0" via=":C2_5_0" tl="C2" linkIndex="5" dir="l" state="o"/>
    <connection from="top0A2" to="A2left2" fromLane="0" toLane="0" via=":A2_0_0" tl="A2" linkIndex="0" dir="r" state="O"/>
    <connection from="top0A2" to="A2A1" fromLane="0" toLane="0" via=":A2_1_0" tl="A2" linkIndex="1" dir="s" state="O"/>
    <connection from="top0A2" to="A2B2" fromLane="0" toLane="0" via=":A2_2_0" tl="A2" linkIndex="2" dir="l" state="o"/>
    <connection from="top1B2" to="B2A2" fromLane="0" toLane="0" via=":B2_0_0" tl="B2" linkIndex="0" dir="r" state="O"/>
    <connection from="top1B2" to="B2B1" fromLane="0" toLane="0" via=":B2_1_0" tl="B2" linkIndex="1" dir="s" state="O"/>
    <connection from="top1B2" to="B2C2" fromLane="0" toLane="0" via=":B2_2_0" tl="B2" linkIndex="2" dir="l" state="o"/>
    <connection from="top2C2" to="C2B2" fromLane="0" toLane="0" via=":C2_0_0" tl="C2" linkIndex="0" dir="r" state="O"/>
    <connection from="top2C2" to="C2C1" fromLane="0" toLane="0" via=":C2_1_0" tl="C2" linkIndex="1" dir="s" state="O"/>
    <connection from="top2C2" to="C2right2" fromLane="0" toLane="0" via=":C2_2_0" tl="C2" linkIndex="2" dir="l" state="o"/>

    <connection from=":A0_0" to="A0left0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A0_1" to="A0bottom0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A0_2" to="A0B0" fromLane="0" toLane="0" via=":A0_12_0" dir="l" state="m"/>
    <connection from=":A0_12" to="A0B0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A0_3" to="A0A1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A0_4" to="A0left0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A0_5" to="A0bottom0" fromLane="0" toLane="0" via=":A0_13_0" dir="l" state="m"/>
    <connection from=":A0_13" to="A0bottom0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A0_6" to="A0B0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A0_7" to="A0A1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A0_8" to="A0left0" fromLane="0" toLane="0" via=":A0_14_0" dir="l" state="m"/>
    <connection from=":A0_14" to="A0left0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A0_9" to="A0bottom0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A0_10" to="A0B0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A0_11" to="A0A1" fromLane="0" toLane="0" via=":A0_15_0" dir="l" state="m"/>
    <connection from=":A0_15" to="A0A1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A1_0" to="A1left1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A1_1" to="A1A0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A1_2" to="A1B1" fromLane="0" toLane="0" via=":A1_12_0" dir="l" state="m"/>
    <connection from=":A1_12" to="A1B1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A1_3" to="A1A2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A1_4" to="A1left1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A1_5" to="A1A0" fromLane="0" toLane="0" via=":A1_13_0" dir="l" state="m"/>
    <connection from=":A1_13" to="A1A0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A1_6" to="A1B1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A1_7" to="A1A2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A1_8" to="A1left1" fromLane="0" toLane="0" via=":A1_14_0" dir="l" state="m"/>
    <connection from=":A1_14" to="A1left1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A1_9" to="A1A0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A1_10" to="A1B1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A1_11" to="A1A2" fromLane="0" toLane="0" via=":A1_15_0" dir="l" state="m"/>
    <connection from=":A1_15" to="A1A2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A2_0" to="A2left2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A2_1" to="A2A1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A2_2" to="A2B2" fromLane="0" toLane="0" via=":A2_12_0" dir="l" state="m"/>
    <connection from=":A2_12" to="A2B2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A2_3" to="A2top0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A2_4" to="A2left2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A2_5" to="A2A1" fromLane="0" toLane="0" via=":A2_13_0" dir="l" state="m"/>
    <connection from=":A2_13" to="A2A1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A2_6" to="A2B2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A2_7" to="A2top0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A2_8" to="A2left2" fromLane="0" toLane="0" via=":A2_14_0" dir="l" state="m"/>
    <connection from=":A2_14" to="A2left2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":A2_9" to="A2A1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":A2_10" to="A2B2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":A2_11" to="A2top0" fromLane="0" toLane="0" via=":A2_15_0" dir="l" state="m"/>
    <connection from=":A2_15" to="A2top0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B0_0" to="B0A0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B0_1" to="B0bottom1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B0_2" to="B0C0" fromLane="0" toLane="0" via=":B0_12_0" dir="l" state="m"/>
    <connection from=":B0_12" to="B0C0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B0_3" to="B0B1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B0_4" to="B0A0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B0_5" to="B0bottom1" fromLane="0" toLane="0" via=":B0_13_0" dir="l" state="m"/>
    <connection from=":B0_13" to="B0bottom1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B0_6" to="B0C0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B0_7" to="B0B1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B0_8" to="B0A0" fromLane="0" toLane="0" via=":B0_14_0" dir="l" state="m"/>
    <connection from=":B0_14" to="B0A0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B0_9" to="B0bottom1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B0_10" to="B0C0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B0_11" to="B0B1" fromLane="0" toLane="0" via=":B0_15_0" dir="l" state="m"/>
    <connection from=":B0_15" to="B0B1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B1_0" to="B1A1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B1_1" to="B1B0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B1_2" to="B1C1" fromLane="0" toLane="0" via=":B1_12_0" dir="l" state="m"/>
    <connection from=":B1_12" to="B1C1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B1_3" to="B1B2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B1_4" to="B1A1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B1_5" to="B1B0" fromLane="0" toLane="0" via=":B1_13_0" dir="l" state="m"/>
    <connection from=":B1_13" to="B1B0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B1_6" to="B1C1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B1_7" to="B1B2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B1_8" to="B1A1" fromLane="0" toLane="0" via=":B1_14_0" dir="l" state="m"/>
    <connection from=":B1_14" to="B1A1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B1_9" to="B1B0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B1_10" to="B1C1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B1_11" to="B1B2" fromLane="0" toLane="0" via=":B1_15_0" dir="l" state="m"/>
    <connection from=":B1_15" to="B1B2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B2_0" to="B2A2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B2_1" to="B2B1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B2_2" to="B2C2" fromLane="0" toLane="0" via=":B2_12_0" dir="l" state="m"/>
    <connection from=":B2_12" to="B2C2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B2_3" to="B2top1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B2_4" to="B2A2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B2_5" to="B2B1" fromLane="0" toLane="0" via=":B2_13_0" dir="l" state="m"/>
    <connection from=":B2_13" to="B2B1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B2_6" to="B2C2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B2_7" to="B2top1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B2_8" to="B2A2" fromLane="0" toLane="0" via=":B2_14_0" dir="l" state="m"/>
    <connection from=":B2_14" to="B2A2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":B2_9" to="B2B1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":B2_10" to="B2C2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":B2_11" to="B2top1" fromLane="0" toLane="0" via=":B2_15_0" dir="l" state="m"/>
    <connection from=":B2_15" to="B2top1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C0_0" to="C0B0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C0_1" to="C0bottom2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C0_2" to="C0right0" fromLane="0" toLane="0" via=":C0_12_0" dir="l" state="m"/>
    <connection from=":C0_12" to="C0right0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C0_3" to="C0C1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C0_4" to="C0B0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C0_5" to="C0bottom2" fromLane="0" toLane="0" via=":C0_13_0" dir="l" state="m"/>
    <connection from=":C0_13" to="C0bottom2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C0_6" to="C0right0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C0_7" to="C0C1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C0_8" to="C0B0" fromLane="0" toLane="0" via=":C0_14_0" dir="l" state="m"/>
    <connection from=":C0_14" to="C0B0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C0_9" to="C0bottom2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C0_10" to="C0right0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C0_11" to="C0C1" fromLane="0" toLane="0" via=":C0_15_0" dir="l" state="m"/>
    <connection from=":C0_15" to="C0C1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C1_0" to="C1B1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C1_1" to="C1C0" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C1_2" to="C1right1" fromLane="0" toLane="0" via=":C1_12_0" dir="l" state="m"/>
    <connection from=":C1_12" to="C1right1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C1_3" to="C1C2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C1_4" to="C1B1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C1_5" to="C1C0" fromLane="0" toLane="0" via=":C1_13_0" dir="l" state="m"/>
    <connection from=":C1_13" to="C1C0" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C1_6" to="C1right1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C1_7" to="C1C2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C1_8" to="C1B1" fromLane="0" toLane="0" via=":C1_14_0" dir="l" state="m"/>
    <connection from=":C1_14" to="C1B1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C1_9" to="C1C0" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C1_10" to="C1right1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C1_11" to="C1C2" fromLane="0" toLane="0" via=":C1_15_0" dir="l" state="m"/>
    <connection from=":C1_15" to="C1C2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C2_0" to="C2B2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C2_1" to="C2C1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C2_2" to="C2right2" fromLane="0" toLane="0" via=":C2_12_0" dir="l" state="m"/>
    <connection from=":C2_12" to="C2right2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C2_3" to="C2top2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C2_4" to="C2B2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C2_5" to="C2C1" fromLane="0" toLane="0" via=":C2_13_0" dir="l" state="m"/>
    <connection from=":C2_13" to="C2C1" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C2_6" to="C2right2" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C2_7" to="C2top2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C2_8" to="C2B2" fromLane="0" toLane="0" via=":C2_14_0" dir="l" state="m"/>
    <connection from=":C2_14" to="C2B2" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":C2_9" to="C2C1" fromLane="0" toLane="0" dir="r" state="M"/>
    <connection from=":C2_10" to="C2right2" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":C2_11" to="C2top2" fromLane="0" toLane="0" via=":C2_15_0" dir="l" state="m"/>
    <connection from=":C2_15" to="C2top2" fromLane="0" toLane="0" dir="l" state="M"/>

</net>
