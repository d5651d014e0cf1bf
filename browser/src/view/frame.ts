// The part of the world that a map shows, in the Mercator projection.

import { clamp } from "./display.ts";

export interface Place {
  readonly longitude: number;
  readonly latitude: number;
}

const radians = Math.PI / 180;
/** The projection has no poles. */
const farthest = 85;
/** In degrees of longitude: about 300 m at the equator. */
const leastSpan = 0.003;
const equatorMetres = 40_075_017;

/** How far north a latitude lies, in degrees of longitude. */
export const northing = (latitude: number): number =>
  Math.asinh(Math.tan(clamp(-farthest, latitude, farthest) * radians)) / radians;

/** The same meridian, within half a turn of another. */
export const near = (longitude: number, to: number): number => longitude - 360 * Math.round((longitude - to) / 360);

export class Frame {
  private constructor(
    readonly width: number,
    readonly height: number,
    /** Its middle. */
    readonly east: number,
    readonly north: number,
    /** Pixels to a degree of longitude. */
    readonly zoom: number,
  ) {}

  /** The closest frame that has all of some places well inside it. */
  static around(places: readonly Place[], width: number, height: number): Frame {
    // It leaves out the widest stretch of longitudes that has no place, which need not be the Pacific.
    const easts = places.map(({ longitude }) => near(longitude, 0)).sort((a, b) => a - b);
    let [west, span] = [easts[0], easts[easts.length - 1] - easts[0]];
    for (let i = 1; i < easts.length; i++) {
      const rest = 360 - (easts[i] - easts[i - 1]);
      if (rest < Math.min(span, 180)) [west, span] = [easts[i], rest];
    }
    const norths = places.map(({ latitude }) => northing(latitude)).sort((a, b) => a - b);
    const [south, north] = [norths[0], norths[norths.length - 1]];
    const fit = 0.76 * Math.min(width / Math.max(span, leastSpan), height / Math.max(north - south, leastSpan));
    return new Frame(width, height, west + span / 2, (south + north) / 2, fit);
  }

  /** Whether it can stay in place of a closer one. A map that followed every step would never stand still. */
  serves(closest: Frame, places: readonly Place[]): boolean {
    const inside = ([x, y]: [number, number]) =>
      Math.abs(x / this.width - 0.5) < 0.46 && Math.abs(y / this.height - 0.5) < 0.46;
    const sameSize = this.width === closest.width && this.height === closest.height;
    return sameSize && this.zoom > closest.zoom / 1.5 && places.every((place) => inside(this.locate(place)));
  }

  locate({ longitude, latitude }: Place): [number, number] {
    return [this.x(near(longitude, this.east)), this.y(northing(latitude))];
  }

  x(east: number): number {
    return this.width / 2 + (east - this.east) * this.zoom;
  }

  y(north: number): number {
    return this.height / 2 - (north - this.north) * this.zoom;
  }

  /** The place at a pixel. */
  place(x: number, y: number): Place {
    const north = this.north - (y - this.height / 2) / this.zoom;
    const longitude = this.east + (x - this.width / 2) / this.zoom;
    return { longitude, latitude: Math.atan(Math.sinh(north * radians)) / radians };
  }

  /** Across its middle. */
  get metresPerPixel(): number {
    return ((equatorMetres / 360) * Math.cos(this.place(0, this.height / 2).latitude * radians)) / this.zoom;
  }
}
