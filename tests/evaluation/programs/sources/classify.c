/* A CVSI entry: `classify LIST RESULT`. The answer for an image is its last three bytes. */
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    if (count != 3) return 2;
    FILE *list = fopen(arguments[1], "r"), *result = fopen(arguments[2], "w");
    if (!list || !result) return 3;
    char path[1024];
    while (fgets(path, sizeof path, list)) {
        path[strcspn(path, "\n")] = 0;
        char script[4] = {0};
        FILE *image = fopen(path, "rb");
        if (!image || fseek(image, -3, SEEK_END) || fread(script, 1, 3, image) != 3) return 4;
        fclose(image);
        fprintf(result, "%s |%s\n", path, script);
    }
    puts("classified");
    return fclose(result);
}
