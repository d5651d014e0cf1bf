# yaml-language-server: $schema=../../docs/topology.schema.json
name: morning-report
tz: Europe/Zurich
operators:
  readings:
    source: {type: mqtt, url: "${MQTT_URL}", topic: outside, time: {field: time, lateness: 1m, idle: 5m}}
  days:
    query: |
      STREAM MIN(celsius) AS low, MAX(celsius) AS high, window_start, window_end
      FROM readings WINDOW TUMBLING 1d

  morning:
    source: {type: timer, cron: "0 7 * * 1-5"}
  report:
    query: |
      STREAM DATE(d.window_start) AS yesterday, d.low, d.high
      FROM morning m JOIN days d ON DATE(d.window_end) = DATE(m.time)
  chat:
    from: report
    sink:
      type: http
      url: ${CHAT_URL}
      body: {text: "Good morning. On {yesterday} it was between {low} and {high} °C."}
