// When something comes into the program, and when it is gone.

export interface Sighting {
  appears: number | null;
  vanishes: number | null;
}

export interface SightingRequests {
  sighting: (query: { text: string }) => Sighting;
}
