# `wlsp2p test` runs these cases. It opens no connector, and time is virtual.
cases:
  - name: counts the warm readings of each room
    given:
      readings: # these records stand in for the operator's own
        - {record: {room: attic, celsius: 25}}
        - {record: {room: hall, celsius: 22}}
        - {wait: 10m}
        - {record: {room: attic, celsius: 23}}
    expect:
      out: # all that it gets
        - {room: attic, celsius: 25, times: 1}
        - {room: attic, celsius: 23, times: 2}

  - name: makes a reading every 25 ms
    given:
      readings: [{wait: 50ms}] # with no records to stand in for it, the script runs
    expect:
      readings: [{room: attic, celsius: 21}, {room: hall, celsius: 22}]
