// Named policies: all of them, or one with its history.

import { showList } from "./policies/list.js";
import { showPolicy } from "./policies/policy.js";

export const show = (root, visit) => (visit.params.name ? showPolicy : showList)(root, visit);
