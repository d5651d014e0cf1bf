/** A module bundled as a classic script, as text. See bundle.mjs. */
declare module "inline:*" {
  const source: string;
  export default source;
}
