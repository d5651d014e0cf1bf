cases:
  - name: ticks every second
    given:
      tick: [{wait: 2500ms}] # from 2026-01-01T00:00:00Z
    expect:
      tick: [{at: 1767225601000}, {at: 1767225602000}]
