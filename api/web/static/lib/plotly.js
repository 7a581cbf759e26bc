// Plotly is large, so only the pages that draw with it load it.

import { html } from "berth/dom.js";

let loaded;

export function plotly() {
  return (loaded ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loaded = undefined;
      reject(new Error("the script that draws the charts did not load"));
    };
    const src = document.querySelector("meta[name=plotly]").content;
    document.head.append(html("script", { src, onload: () => resolve(window.Plotly), onerror }));
  }));
}
