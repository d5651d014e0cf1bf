// Pictures from the camera, the one at the back if there is a choice.

import { type Device, refused } from "./device.ts";

const maxWidth = 640;
const quality = 0.7;
/** A timer, because a video that is not on screen may report no frames. */
const frameMs = 1000 / 30;

const reasons: Record<string, string> = {
  NotAllowedError: refused,
  NotFoundError: "This device has no camera.",
  NotReadableError: "Another program is using the camera.",
};

export const camera: Device = {
  kind: "camera",
  title: "Camera",
  shares: "Pictures of what it sees",
  rate: 2,
  permission: "camera",

  async listen({ signal, reading, lost }) {
    let stream: MediaStream;
    try {
      stream = await navigator.mediaDevices.getUserMedia({ video: { width: maxWidth, facingMode: "environment" } });
    } catch (error) {
      return lost(reasons[(error as Error).name] ?? "The camera would not start.");
    }
    const [track] = stream.getVideoTracks();
    if (signal.aborted) return track.stop();
    track.addEventListener("ended", () => lost("The camera was unplugged, or its permission was taken back."));

    const video = document.createElement("video");
    video.muted = video.playsInline = true;
    video.srcObject = stream;
    const canvas = document.createElement("canvas");
    const frames = setInterval(() => {
      if (video.readyState >= video.HAVE_CURRENT_DATA && !track.muted) reading(() => picture(video, canvas));
    }, frameMs);
    signal.addEventListener("abort", () => {
      clearInterval(frames);
      track.stop();
      video.srcObject = null;
    });
    await video.play();
  },
};

function picture(video: HTMLVideoElement, canvas: HTMLCanvasElement) {
  const width = Math.min(maxWidth, video.videoWidth);
  const height = Math.round((video.videoHeight * width) / video.videoWidth);
  Object.assign(canvas, { width, height }).getContext("2d")?.drawImage(video, 0, 0, width, height);
  return { image: canvas.toDataURL("image/jpeg", quality), width, height };
}
