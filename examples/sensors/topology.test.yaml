cases:
  - name: averages five minutes of each sensor
    given:
      readings:
        - {record: {sensor: attic, time: "2026-01-01T10:00:00Z", value: 20}}
        - {record: {sensor: hall, time: "2026-01-01T10:00:30Z", value: 18}}
        - {record: {sensor: attic, time: "2026-01-01T10:01:00Z", value: 23}}
        - {wait: 5m}
    expect:
      database:
        - {sensor: attic, window_start: "2026-01-01T10:00:00.000Z", readings: 2, mean: 21.5}
        - {sensor: hall, window_start: "2026-01-01T10:00:00.000Z", readings: 1, mean: 18}

  - name: warns of a sensor that is silent for two minutes
    given:
      readings:
        - {record: &last {sensor: attic, time: "2026-01-01T10:00:00Z", value: 20}}
        - {wait: 2m}
    expect:
      alert: [{sensor: attic, silent_for_s: 120, last: *last}]

  - name: does not warn sooner
    given:
      readings:
        - {record: *last}
        - {wait: 119s}
    expect:
      alert: []
