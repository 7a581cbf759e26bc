// The token lasts as long as the tab, unless the operator asks for it to be remembered.

const KEY = "berth-token";

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function keepToken(secret, lasting) {
  forgetToken();
  (lasting ? localStorage : sessionStorage).setItem(KEY, secret);
}
