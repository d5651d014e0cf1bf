// What the questions in this folder share. Each file is an operator that emits [question, answer] many times.

/** Makes an operator of a function that draws a question, as its arguments, and one that answers it. */
export const quiz = (draw, answer) => (_, ctx) => {
  let { seed } = ctx.params;
  const below = (n) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * n);
  };
  const pick = (values) => values[below(values.length)];
  const random = {
    below,
    pick,
    text: (pieces, most) => Array.from({ length: 1 + below(most) }, () => pick(pieces)).join(""),
    /** Sets each option with a chance of one in `rarity`. */
    options: (choices, rarity) =>
      Object.fromEntries(
        Object.entries(choices).flatMap(([name, values]) => (below(rarity) ? [] : [[name, pick(values)]])),
      ),
  };
  for (let i = 0; i < ctx.params.count; i++) {
    const question = draw(random);
    let result;
    try {
      result = JSON.stringify(answer(...question));
    } catch (error) {
      result = error.message.includes("do not support") ? "unsupported" : error.name;
    }
    ctx.emit([JSON.stringify(question, (_, v) => (typeof v === "bigint" ? `${v}n` : v)), result]);
  }
};

/** Korean is left out, since the CLDR corrected its AM and PM within version 48. */
export const locales =
  `en en-US en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-ZA cs da de-DE de-AT de-CH el es es-AR es-MX
  es-US fi fr-FR fr-BE fr-CA hi hu id it it-CH ja nb nl nl-BE pl pt-BR pt-PT ro ru sk sv tr uk vi zh-CN`.split(/\s+/);

export const zones =
  `UTC Europe/Zurich Europe/London Europe/Dublin Europe/Moscow Europe/Istanbul America/New_York US/Pacific
  America/St_Johns America/Sao_Paulo Asia/Kolkata Asia/Kathmandu asia/tokyo Australia/Lord_Howe Australia/Sydney
  Pacific/Apia Africa/Johannesburg Etc/GMT+5`.split(/\s+/);
