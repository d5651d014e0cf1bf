import { quiz } from "./quiz.mjs";

const starts = ["https://", "http://", "HTTP://", "ws://", "ftp://", "redis://", "mailto:", "//", "/", "../", "?", ""];
const hosts = [
  "example.com",
  "EXAMPLE.com:443",
  "u:p@a.b:8080",
  "bücher.de",
  "0x7f.1",
  "[::1]",
  "[::x]",
  "a b",
  "a:99999",
  "",
];
const pieces = ["/", "/a", "/b c", "/./", "/é", "/%2f", "?", "x=1", "&y=a+b", "&x=%C3%A9%zz", "#top", "\\"];

export default quiz(
  ({ pick, text }) => [pick(starts) + pick(hosts) + text(pieces, 4), pick([undefined, "https://base.org/one/two?q"])],
  (text, base) => {
    const url = new URL(text, base);
    const read = [url.href, url.origin, url.host, url.pathname, url.hash, [...url.searchParams]];
    url.searchParams.append("a b", "ü&");
    url.searchParams.sort();
    return [read, url, `${new URLSearchParams({ text })}`];
  },
);
