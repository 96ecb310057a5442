# A simulated country road, with rain on half of it and two road works.
length_m: 4000
loop: true
minutes: 20
signals:
  rain: [[0, 0], [2000, 1]]
signals_ahead:
  works: [900, 3100]
