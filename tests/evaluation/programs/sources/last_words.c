/* Prints a line with no flush. Then it hangs if it was built with -DHANG, and otherwise crashes. */
#include <stdio.h>
#include <unistd.h>

int main(void) {
    printf("Loaded %d weights\n", 42);
#ifdef HANG
    for (;;) sleep(1);
#endif
    *(volatile int *)0 = 1;
    return 0;
}
