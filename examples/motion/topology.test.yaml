cases:
  - name: needs no phone # add an operator behind it, and expect that one's records
    given:
      phone: [{record: {x: 0, y: 0.2, z: 9.8}}]
    expect:
      phone: [{x: 0, y: 0.2, z: 9.8}]
