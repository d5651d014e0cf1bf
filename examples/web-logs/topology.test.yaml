cases:
  - name: counts each server's requests by the minute, and keeps failures and lines that it cannot read
    given:
      lines:
        - {record: '10.0.0.7 - - [01/Jan/2026:10:00:01 +0000] "GET / HTTP/1.1" 200 512', meta: {host: web-1}}
        - {record: '10.0.0.8 - - [01/Jan/2026:10:00:02 +0000] "GET /pay HTTP/1.1" 502 -', meta: {host: web-1}}
        - {record: not a request, meta: {host: web-2}}
        - {end: true}
    expect:
      traffic: [{start: "2026-01-01T10:00:00.000Z", host: web-1, requests: 2, bytes: 512}]
      failures: [{time: "2026-01-01T10:00:02+00:00", host: web-1, client: 10.0.0.8, method: GET, path: /pay, status: 502, bytes: 0}]
      unparsed: [{host: web-2, line: not a request}]
