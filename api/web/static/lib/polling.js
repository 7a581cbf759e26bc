// Asking again, for as long as a page is shown.

export function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const stop = () => reject(signal.reason);
    signal?.addEventListener("abort", stop, { once: true });
    setTimeout(() => resolve(signal?.removeEventListener("abort", stop)), milliseconds);
  });
}

// The service or its store is away, which the frame's banner reports.
export const isOutage = (error) => [0, 502, 503, 504].includes(error.status);

// Rests while the tab is hidden, and outlasts the service's errors.
export async function poll(milliseconds, signal, ask) {
  while (!signal?.aborted) {
    try {
      await pause(milliseconds, signal);
      if (!document.hidden) await ask();
    } catch (error) {
      if (!signal?.aborted && error.status === undefined) reportError(error);
    }
  }
}
