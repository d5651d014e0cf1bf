cases:
  - name: shows a departure with the latest weather and news of its destination
    given:
      weather:
        - {record: {airport: BOS, sky: rain, fahrenheit: 41}}
        - {record: {airport: BOS, sky: snow, fahrenheit: 23}}
      news:
        - {record: {airport: BOS, headline: Home team wins}}
      flights:
        - {wait: 1m}
        - {record: {date: 2001/01/01 08:00, delay: 40, origin: ATL, destination: BOS}}
        - {record: {date: 2001/01/01 08:05, delay: 0, origin: DFW, destination: BOS}}
    expect:
      display:
        - {destination: BOS, departs: 2001/01/01 08:00, status: delayed, sky: snow, celsius: -5, headline: Home team wins}
