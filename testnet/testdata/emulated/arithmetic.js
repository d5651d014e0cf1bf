const functions = Object.getOwnPropertyNames(Math).filter((name) => Math[name].length > 0 && name !== "sumPrecise");

export default ({ x, y, big, ms }) => ({
  math: functions.sort().map((name) => [Math[name](x, y), Math[name](y, x)]),
  operators: [x * y + x, y % x, x ** 3, y | 0, y >>> 0, (big * 2654435761) >>> 0, big * big, Math.round(y)],
  text: [x.toFixed(7), y.toPrecision(9), y.toString(36), x.toExponential(3), Number.parseInt(`${big}${big}`, 10)],
  big: `${BigInt(big) ** 3n}`,
  date: [new Date(ms).toISOString(), new Date(y).getTime(), Date.UTC(2100, x * 99, big % 1e5), new Date(ms).getDay()],
  arrays: [[1, 2, 3].slice(-big), "abc".charAt(big), [1, 2, 3].at(y), "abc".substring(x, big), [1][2 ** 32 - 2]],
  typed: [new Int32Array([y])[0], new Uint8Array([y])[0], new Uint8ClampedArray([y])[0], new Float32Array([y])[0]],
});
