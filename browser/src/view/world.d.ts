// Declared here, or the compiler would work out a type for all 750 KB of it.
declare module "world-atlas/countries-50m.json" {
  const world: import("topojson-specification").Topology<{
    countries: import("topojson-specification").GeometryCollection;
  }>;
  export default world;
}
