cases:
  - name: sends large orders to review
    given:
      orders:
        - {record: {id: 1, total: 999, country: de}, topic: orders.web}
        - {record: {id: 2, total: 1000, country: fr}, topic: orders.web}
    expect:
      review: [{id: 2, total: 1000, country: fr}]
