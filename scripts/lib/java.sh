# shellcheck shell=bash
# The suites in which Apache Iceberg's Java library judges bergd. scripts/test sources this.

JAVA_BUILD=$CACHE/java

# Fetches the jars that pom.xml lists, again whenever it changes.
need_jars() {
    cmp -s tests/java/pom.xml "$JAVA_BUILD/pom.xml" && return
    say "Fetching Iceberg's Java library"
    rm -rf "$JAVA_BUILD"
    maven --file tests/java/pom.xml -DoutputDirectory="$JAVA_BUILD/jars" \
        dependency:copy-dependencies
    cp tests/java/pom.xml "$JAVA_BUILD/pom.xml"
}

# compile_java JAVAC_ARGUMENT...
compile_java() {
    command -v javac >/dev/null || need_packages default-jdk-headless
    need_jars
    rm -rf "$JAVA_BUILD/classes"
    javac --release 17 -encoding UTF-8 -cp "$JAVA_BUILD/jars/*" -d "$JAVA_BUILD/classes" "$@" \
        tests/java/*/*.java
}

# run_java CLASS ARGUMENT...: its temporary files are deleted, unless it fails.
run_java() {
    local scratch
    build_for_tests
    compile_java
    scratch=$(realpath "$(mktemp -d)")
    BERGD=$TEST_BUILD/bergd java -Djava.io.tmpdir="$scratch" \
        -cp "$JAVA_BUILD/classes:$JAVA_BUILD/jars/*" "$@" ||
        die "$1 failed; bergd's log and files are in $scratch"
    rm -rf "$scratch"
}

suite_kit() {
    run_java kit.Kit
}

suite_differential() {
    run_java differential.Differential "$@"
}

lint_java() {
    need_packages clang-format
    clang-format --dry-run --Werror tests/java/*/*.java
    compile_java -Xlint:all -Werror
}
