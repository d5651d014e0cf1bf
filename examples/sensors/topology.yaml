# yaml-language-server: $schema=../../docs/topology.schema.json
name: sensors
operators:
  readings:
    source:
      type: mqtt
      url: ${MQTT_URL}
      topic: sensors/#
      time: {field: time, lateness: 10s, idle: 1m}

  averages:
    query: |
      STREAM sensor, window_start, COUNT(*) AS readings, AVG(value) AS mean
      FROM readings GROUP BY sensor WINDOW TUMBLING 5m
  database:
    from: averages
    sink: {type: sql, url: "sqlite:sensors.db", table: averages, upsert: [sensor, window_start]}

  silence:
    from: readings
    script: silence.js
    key: sensor
    params: {seconds: 120}
  alert:
    from: silence
    sink: {type: http, url: "${WEBHOOK_URL}"}
    buffer: {max: 100MB} # so that the averages go on while the webhook is down
