cases:
  - name: announces only the warm rooms
    given:
      readings:
        - {record: {room: kitchen, celsius: 27}}
        - {record: {room: cellar, celsius: 12}}
    expect:
      print: [{room: kitchen, celsius: 27}]
