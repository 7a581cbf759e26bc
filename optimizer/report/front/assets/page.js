// The offline report: unpacks the data that the page carries, and shows it.

import { showFront } from "berth/view.js";

const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (byte) => byte.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
showFront(document.getElementById("front"), await new Response(unpacked).json());
