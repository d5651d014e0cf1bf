cases:
  - name: reports Monday's range on Tuesday at seven
    given:
      readings:
        - {record: {time: "2026-03-02 08:00", celsius: 2}}
        - {record: {time: "2026-03-02 14:00", celsius: 11}}
        - {wait: 18h} # the timer ticks meanwhile
    expect:
      chat: [{yesterday: "2026-03-02", low: 2, high: 11}]
