// Removes a token from the address bar, and keeps a job's address through the sign-in.
"use strict";

history.replaceState(null, "", `./${location.hash}`);
document.querySelector("[action=sign-in]")?.setAttribute("action", `sign-in${location.hash}`);
