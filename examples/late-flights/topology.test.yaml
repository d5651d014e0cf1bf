cases:
  - name: counts the flights that are more than 15 minutes late, by airport
    given:
      flights:
        - {record: {origin: DTW, delay: 66}}
        - {record: {origin: HNL, delay: 95}}
        - {record: {origin: HNL, delay: 15}}
        - {record: {origin: DTW, delay: 16}}
    expect:
      out:
        - {origin: DTW, flights: 2}
        - {origin: HNL, flights: 1}
