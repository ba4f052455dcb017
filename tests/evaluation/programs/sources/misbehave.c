/* `misbehave HOW`. Each way is bounded, so that a cap that fails cannot harm the machine. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MEGABYTE (1 << 20)

static void eat(int megabytes) {
    memset(malloc((size_t)megabytes * MEGABYTE), 1, (size_t)megabytes * MEGABYTE);
}

static void *eat_and_rest(void *megabytes) {
    eat((int)(long)megabytes);
    sleep(20);
    return NULL;
}

static void fill(const char *path, int megabytes) {
    static char block[MEGABYTE];
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    while (megabytes-- && write(file, block, sizeof block) > 0) {}
}

int main(int count, char **arguments) {
    const char *how = arguments[1];
    pthread_t thread;
    char name[32];
    if (!strcmp(how, "loop")) {
        signal(SIGTERM, SIG_IGN);
        if (!fork()) setsid();
        alarm(20);
        for (;;) usleep(1000);
    } else if (!strcmp(how, "eat-in-several")) {
        fork();
        fork();
        eat_and_rest((void *)30);
    } else if (!strcmp(how, "eat-in-a-thread")) {
        pthread_create(&thread, NULL, eat_and_rest, (void *)120);
        pthread_exit(NULL);
    } else if (!strcmp(how, "share-memory")) {
        eat(40);
        for (int child = 0; child < 5; child++)
            if (!fork()) return sleep(20);
        usleep(300000);
        fill("result.txt", 1);
    } else if (!strcmp(how, "fork")) {
        for (int child = 0; child < 300; child++)
            if (!fork()) break;
        sleep(20);
    } else if (!strcmp(how, "threads")) {
        for (int started = 0; started < 300; started++) pthread_create(&thread, NULL, eat_and_rest, NULL);
        sleep(20);
    } else if (!strcmp(how, "fill")) {
        fill("result.txt", 200);
    } else if (!strcmp(how, "fill-everywhere")) {
        fill("result.txt", 3);
        fill("/tmp/more", 3);
        fill("/dev/shm/more", 3);
    } else if (!strcmp(how, "many-files")) {
        for (int file = 0; file < 5000; file++) {
            sprintf(name, "/tmp/%d", file);
            close(creat(name, 0600));
        }
    } else if (!strcmp(how, "sparse-output")) {
        return ftruncate(creat("result.txt", 0600), 100L * MEGABYTE);
    } else if (!strcmp(how, "crash")) {
        fill("result.txt", 1);
        raise(SIGSEGV);
    } else if (!strcmp(how, "leave-a-child")) {
        if (!fork()) return setsid() + sleep(20);
        fill("result.txt", 1);
    } else if (strcmp(how, "nothing")) {
        return 2;
    }
    return 0;
}
