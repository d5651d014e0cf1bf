cases:
  - name: keeps a stack trace with its line, and names the service by its file
    given:
      java:
        - record: "2026-03-01 08:00:00,250 ERROR It broke\n\tat Shop.pay(Shop.java:7)"
          meta: {path: logs/shop.log}
    expect:
      archive:
        - {time: "2026-03-01 08:00:00.250", host: localhost, app: shop, level: error, message: "It broke\n\tat Shop.pay(Shop.java:7)"}
