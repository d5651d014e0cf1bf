# yaml-language-server: $schema=../../docs/topology.schema.json
name: door-lamp
operators:
  door:
    source: {type: mqtt, url: "${MQTT_URL}", topic: door/front, format: text}
  switch:
    query: |
      STREAM CASE $ WHEN 'open' THEN 'ON' ELSE 'OFF' END AS power
      FROM door WHERE $ IN ('open', 'closed')
  lamp:
    from: switch
    sink: {type: mqtt, url: "${MQTT_URL}", topic: cmnd/lamp/POWER, payload: power}
