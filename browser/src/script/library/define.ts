/** Adds properties as built-ins have them: writable, and not enumerable. */
export function define(target: object, properties: object): void {
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}
