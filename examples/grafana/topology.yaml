# yaml-language-server: $schema=../../docs/topology.schema.json
name: grafana
operators:
  sensors:
    source: {type: mqtt, url: "${MQTT_URL}", topic: home/+/climate}
  readings:
    query: STREAM SPLIT_PART(META('topic'), '/', 2) AS room, celsius, humidity FROM sensors
  history:
    from: readings
    sink: {type: influx, url: "${INFLUX_URL}", bucket: home, measurement: climate, tags: [room]}
  latest:
    from: readings
    sink: {type: prometheus, metric: room_celsius, value: celsius, labels: [room], expire: 1h, listen: "127.0.0.1:9464"}
