cases:
  - name: takes the room from the topic
    given:
      sensors: [{record: {celsius: 21.5, humidity: 40, battery: 80}, topic: home/kitchen/climate}]
    expect:
      history: [{room: kitchen, celsius: 21.5, humidity: 40}]
