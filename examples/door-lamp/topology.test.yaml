cases:
  - name: switches the lamp with the door, and ignores other messages
    given:
      door: [{record: open}, {record: battery low}, {record: closed}]
    expect:
      lamp: [{power: "ON"}, {power: "OFF"}]
