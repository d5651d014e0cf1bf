cases:
  - name: heats while the tank runs and is half full, and writes only a change
    given:
      heater:
        - {record: {temperature: 21, setpoint: 20}}
        - {wait: 2s}
        - {record: {temperature: 22, setpoint: 65}}
      tank:
        - {record: {level: 0.2, running: true}}
        - {wait: 1s}
        - {record: {level: 0.8, running: true}}
    expect:
      control: [{wanted: 65}]
