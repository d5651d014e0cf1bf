// The battery, and keeping the screen on. Browsers give both to secure pages only.

/** The part of the Battery Status API that is used. Only Chromium has it. */
export interface Battery {
  readonly level: number;
  readonly charging: boolean;
  readonly chargingTime: number;
}

export async function findBattery(): Promise<Battery | undefined> {
  return (navigator as { getBattery?(): Promise<Battery> }).getBattery?.().catch(() => undefined);
}

export function describeBattery(battery: Battery | undefined): string {
  if (!battery) return isSecureContext ? "This browser does not say" : "Needs HTTPS";
  // A machine without a battery reports a full one.
  if (battery.charging && battery.level === 1) return "Plugged in";
  return `${Math.round(100 * battery.level)}%${battery.charging ? ", charging" : ""}`;
}

/** Keeps a phone from sleeping, which would stop its tab. */
export class Wakefulness {
  #wanted = false;
  #asking = false;
  #lock: WakeLockSentinel | undefined;

  get held(): boolean {
    return this.#lock?.released === false;
  }

  /** The browser takes the lock away from a hidden page, so this is to be called now and then. */
  async want(wanted: boolean): Promise<void> {
    this.#wanted = wanted;
    if (wanted && !this.held && !this.#asking && !document.hidden) {
      this.#asking = true;
      this.#lock = await navigator.wakeLock?.request("screen").catch(() => undefined); // refused to save power
      this.#asking = false;
    }
    if (!this.#wanted && this.held) await this.#lock?.release();
  }

  describe(): string {
    if (!navigator.wakeLock) return isSecureContext ? "May sleep in this browser" : "May sleep; needs HTTPS";
    if (this.held) return "Kept on";
    return this.#wanted ? "May sleep" : "Kept on while there is work";
  }
}
