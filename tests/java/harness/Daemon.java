package harness;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The bergd that $BERGD names, serving a new local warehouse on a free port of 127.0.0.1. */
public final class Daemon {
    public static final String WAREHOUSE = "lake";
    public static final String TOKEN = "java-tests-token";

    /** Tables and views may also be placed anywhere below this folder. */
    public static final Path SCRATCH = Path.of(System.getProperty("java.io.tmpdir"));

    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final Path folder = Files.createTempDirectory("bergd");
    private final Path config = folder.resolve("bergd.ini");
    private final int port = freePort();
    private Path log;
    private Process process;

    public Daemon() throws IOException {
        Files.write(config,
                    List.of("[server]", "listen = 127.0.0.1:" + port, "state_dir = state",
                            "[warehouse " + WAREHOUSE + "]", "location = " + location(),
                            "extra_locations = " + SCRATCH.toUri(), "[principal tests]",
                            "token = " + TOKEN, "admin = *"));
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            return socket.getLocalPort();
        }
    }

    public String uri() {
        return "http://127.0.0.1:" + port;
    }

    public String location() {
        return "file://" + folder.resolve(WAREHOUSE);
    }

    public void start() throws IOException, InterruptedException {
        Instant deadline = Instant.now().plus(PATIENCE);

        log = Files.createTempFile(folder, "bergd", ".log");
        process = new ProcessBuilder(System.getenv("BERGD"), "serve", "--config", config.toString())
                          .redirectError(log.toFile())
                          .start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        while (!Files.readString(log).contains("is listening on")) {
            if (process.waitFor(20, TimeUnit.MILLISECONDS) || Instant.now().isAfter(deadline))
                throw new AssertionError("bergd did not start: " + Files.readString(log));
        }
    }

    /** Fails unless bergd exits cleanly, with no report from a sanitizer. */
    public void stop() throws IOException, InterruptedException {
        process.destroy();
        boolean clean =
                process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS) && process.exitValue() == 0;
        String text = Files.readString(log);

        if (!clean || text.contains("Sanitizer") || text.contains("runtime error"))
            throw new AssertionError("bergd did not stop cleanly:\n"
                                     + text.substring(Math.max(0, text.length() - 8000)));
    }
}
