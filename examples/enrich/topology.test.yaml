cases:
  - name: adds the customer to an order, once the table has it
    given:
      customers:
        - {record: {id: 1, name: Ada, tier: gold}}
        - {wait: 1m}
        - {record: {id: 2, name: Bo, tier: new}}
      orders:
        - {record: {id: 100, amount: 25, customer: 1}}
        - {record: {id: 101, amount: 30, customer: 2}}
        - {wait: 2m}
        - {record: {id: 102, amount: 35, customer: 2}}
    expect:
      to-kafka:
        - {id: 100, amount: 25, name: Ada, tier: gold}
        - {id: 101, amount: 30, name: null, tier: null}
        - {id: 102, amount: 35, name: Bo, tier: new}
