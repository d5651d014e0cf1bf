operators:
  numbers: {script: numbers.js}
  out: {from: numbers, sink: {type: sql, url: "sqlite:out.db", table: numbers}}
