// The coasts and borders under a map. They are Natural Earth's at 1:50 million, and the daemon
// serves them with the page, since tiles from elsewhere would tell a stranger where one looks.

import { feature } from "topojson-client";
import world from "world-atlas/countries-50m.json";
import { type Frame, near, northing } from "./frame.ts";

interface Ring {
  readonly points: [east: number, north: number][];
  readonly west: number;
  readonly east: number;
  readonly south: number;
  readonly north: number;
}

const rings = feature(world, world.objects.countries).features.flatMap(({ geometry }) => {
  if (geometry.type === "Polygon") return geometry.coordinates.map(project);
  return geometry.type === "MultiPolygon" ? geometry.coordinates.flat().map(project) : [];
});

function project(positions: number[][]): Ring {
  let east = positions[0][0];
  const points = positions.map(([longitude, latitude]): [number, number] => {
    east = near(longitude, east); // so that a ring stays in one piece across the date line
    return [east, northing(latitude)];
  });
  if (Math.abs(east - points[0][0]) > 180) points.push([east, northing(-90)], [points[0][0], northing(-90)]); // Antarctica
  const [easts, norths] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const [west, south] = [Math.min(...easts), Math.min(...norths)];
  return { points, west, south, east: Math.max(...easts), north: Math.max(...norths) };
}

/** The outlines of the countries in a frame, as an SVG path. */
export function countries(frame: Frame): string {
  const path: string[] = [];
  for (const ring of rings) {
    for (const turn of [-360, 0, 360]) {
      const beside = frame.x(ring.east + turn) < 0 || frame.x(ring.west + turn) > frame.width;
      if (beside || frame.y(ring.south) < 0 || frame.y(ring.north) > frame.height) continue;
      let [lastX, lastY, command] = [Infinity, Infinity, "M"];
      for (const [east, north] of ring.points) {
        const [x, y] = [frame.x(east + turn), frame.y(north)];
        if (Math.abs(x - lastX) + Math.abs(y - lastY) < 1) continue;
        path.push(`${command}${x.toFixed(1)} ${y.toFixed(1)}`);
        [lastX, lastY, command] = [x, y, "L"];
      }
      path.push("Z");
    }
  }
  return path.join("");
}
