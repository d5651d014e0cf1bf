cases:
  - name: converts a temperature
    given:
      requests: [{record: {celsius: 100}}]
    expect:
      answer: [{fahrenheit: 212}]
      refuse: []

  - name: refuses what is not a number
    given:
      requests: [{record: {celsius: warm}}]
    ignore: [error]
    expect:
      answer: []
      refuse: [{record: {celsius: warm}}]
