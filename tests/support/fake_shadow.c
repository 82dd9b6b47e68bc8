/* Synthetic: for an sshd that preloads it, every account's password is $SYNTHETIC_PASSWORD. */
#include <shadow.h>
#include <stdlib.h>
#include <string.h>

static char password[200];

/* sshd clears its environment later on. */
__attribute__((constructor)) static void remember(void) {
    const char *given = getenv("SYNTHETIC_PASSWORD");
    if (given) strncpy(password, given, sizeof password - 1);
}

struct spwd *getspnam(const char *name) {
    static struct spwd entry = {.sp_pwdp = "$1$right", .sp_lstchg = 20000, .sp_min = -1, .sp_max = -1,
                                .sp_warn = -1, .sp_inact = -1, .sp_expire = -1};
    entry.sp_namp = (char *)name;
    return &entry;
}

char *crypt(const char *typed, const char *salt) {
    return password[0] && strcmp(typed, password) == 0 ? "$1$right" : "$1$wrong";
}
