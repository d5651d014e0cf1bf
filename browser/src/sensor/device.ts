// What a kind of sensor has to provide.

/** Makes a record's own fields. It is called only for readings that are kept, since a picture is dear. */
export type Reading = () => object;

interface Listener {
  /** Ends the listening. */
  readonly signal: AbortSignal;
  reading(reading: Reading): void;
  /** The sensor is refused, missing or gone. The reason is a sentence for a visitor. */
  lost(reason: string): void;
}

export interface Device {
  /** As in a topology, and the name of its capability. */
  readonly kind: string;
  readonly title: string;
  /** What allowing it gives away. */
  readonly shares: string;
  /** The most readings a second, where a topology does not say. */
  readonly rate: number;
  /** Its name in the Permissions API. */
  readonly permission: string;
  /** Asks for permission where listening does not, within a click. If that is refused it says what to do. */
  ask?(): Promise<string | undefined>;
  /** Takes hold of the hardware. A rejection is a loss. */
  listen(listener: Listener): void | Promise<void>;
}

export const refused = "Blocked. Allow it in your browser's settings for this site, and try again.";
