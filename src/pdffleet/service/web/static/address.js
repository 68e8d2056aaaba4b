// A token leaves the address bar, and the address of a job outlasts signing in.
"use strict";

history.replaceState(null, "", `./${location.hash}`);
document.querySelector("[action=sign-in]")?.setAttribute("action", `sign-in${location.hash}`);
