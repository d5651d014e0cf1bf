cases:
  - name: a window by arrival is open until its end
    given:
      arrivals: [{record: 1, topic: a, time: "2026-01-01T10:00:00Z"}, {wait: 59999ms}]
    expect: {minutes: []}
  - name: and closes exactly then, for its keys in any order
    given:
      arrivals: [{record: 1, topic: a, time: "2026-01-01T10:00:00Z"}, {record: 1, topic: b}, {wait: 59s}, {record: 1, topic: a}, {wait: 1s}]
    expect: {minutes: [{topic: b, n: 1}, {topic: a, n: 2}], busiest: []}
  - name: a window over windows closes too
    given:
      arrivals: [{record: 1, topic: a}, {record: 1, topic: a}, {wait: 30m}, {record: 1, topic: a}, {wait: 31m}]
    expect: {minutes: [{topic: a, n: 2}, {topic: a, n: 1}], busiest: [{most: 2}]}
  - name: a month takes no time
    set: {window: 1 MONTH}
    given:
      arrivals: [{record: 1, topic: a, time: "2026-01-01 00:00"}, {wait: 30d}, {record: 1, topic: a}, {wait: 1d}]
    expect: {minutes: [{topic: a, n: 2}]}

  - name: an idle source's time follows the clock, less its lateness
    given:
      events: [{record: &first {id: 1, at: "2027-06-01T10:00:00Z"}}, {record: {id: 1, at: "2027-06-01T10:00:30Z"}}, {wait: 5m9s}]
    expect: {sessions: []}
  - name: and then closes its windows, after which a record is late
    given:
      events: [{record: *first}, {record: {id: 1, at: "2027-06-01T10:00:30Z"}}, {wait: 5m10s}, {record: &late {id: 1, at: "2027-06-01T10:00:10Z", more: 1}}]
    expect: {sessions: [{id: 1, n: 2}], sessions.late: [*late], events.late: [*late]}
  - name: without idle it waits for a record
    given:
      stuck: [{record: *first}, {record: *first}, {wait: 1d}]
    expect: {waiting: []}
  - name: or for its end
    given:
      stuck: [{record: *first}, {record: {no: time}}, {end: true}]
    ignore: [error]
    expect: {waiting: [{n: 1}], stuck: [*first], stuck.errors: [{record: {no: time}}]}

  - name: a script sees the virtual clock, in the topology's zone
    given:
      calls: [{record: {}, time: "2026-07-01T10:00:00Z"}, {wait: 2h}, {record: {}}, {record: {sleep: 3600000}}]
    expect:
      clock: [{hour: 12, since: 0, arrived: 0}, {hour: 14, since: 7200000, arrived: 7200000}, {hour: 15, since: 10800000, arrived: 7200000}]
  - name: its timers fire exactly, however long the wait
    given:
      calls: [{record: {id: 1, timer: 864000123}}, {record: {id: 2, timer: 1}}, {wait: 365d}]
    expect: {clock: [{fired: 1}, {fired: 864000123}]}

  - name: a timer ticks by its schedule, as the clocks change
    given:
      arrivals: [{record: 1, time: "2026-03-28 06:00"}, {wait: 2d}]
    expect:
      ticks: [{time: "2026-03-28T07:00:00.000+01:00"}, {time: "2026-03-29T07:00:00.000+02:00"}, {time: "2026-03-30T07:00:00.000+02:00"}]
  - name: unless it is given its ticks
    given:
      ticks: [{record: {time: now}}, {wait: 2d}]
    expect: {ticks: [{time: now}]}
  - name: a script that is given only a wait makes its own records
    given:
      counter: [{wait: 2m}]
    expect: {counter: [{n: 60, minute: 1}, {n: 120, minute: 2}]}
