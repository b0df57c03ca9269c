// Preloaded into server-everything, so that two runs of it give equal answers.
Date.prototype.toLocaleTimeString = () => "noon";
// Its simulated log picks a level at random; this is the highest.
Math.random = () => 0.99;
