// Counting the calls that are never compressed.
#pragma once

// It comes before the program makes a window.
void start_windows(void);
