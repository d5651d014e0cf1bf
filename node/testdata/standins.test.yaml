cases:
  - name: a lookup is given its output
    given:
      located: [{record: {geo: ch}}, {record: {geo: de}}, {record: {geo: de}}, {record: {ip: 1}}]
    expect: {top: [{geo: de, n: 2}, {geo: ch, n: 1}], strangers: [{ip: 1}], sorted.unknown: [{ip: 1}], visits: []}
  - name: so is a script with side outputs
    given:
      sorted: [{record: {geo: ch}}]
    expect: {top: [{geo: ch, n: 1}], strangers: []}
  - name: another topology's stream meets a table that a script would make
    given:
      shop.orders: [{record: {id: 12345678901234567890}}, {record: {id: 2}}]
      names: [{record: {id: 12345678901234567890, name: Ada}}]
    expect: {named: [{name: Ada, id: 12345678901234567890}], shop.orders: [{id: 12345678901234567890}, {id: 2.0}]}
