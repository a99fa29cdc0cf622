package kit;

import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.util.Set;
import java.util.TreeSet;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs Iceberg's catalog tests, and fails on a failure, an unexpected skip or a missing test. */
public final class Kit implements TestExecutionListener {
    private static final int EXPECTED_PASSES = 155;

    /** Iceberg's REST client refuses the empty namespace before it sends anything. */
    private static final Set<String> EXPECTED_SKIPS =
            Set.of("Tables.createAndDropEmptyNamespace", "Tables.listNamespacesWithEmptyNamespace",
                   "Tables.listTablesInEmptyNamespace",
                   "Tables.namespacePropertiesOnEmptyNamespace", "Views.listViewsInEmptyNamespace");

    private final Set<String> skipped = new TreeSet<>();
    private int passed;
    private int failed;

    private static String name(TestIdentifier test) {
        return test.getSource().orElse(null) instanceof MethodSource method
                ? method.getJavaClass().getSimpleName() + "." + method.getMethodName()
                : test.getDisplayName();
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        skipped.add(name(test));
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            failed++;
            System.out.println("FAILED " + name(test));
            result.getThrowable().ifPresent(cause -> cause.printStackTrace(System.out));
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            skipped.add(name(test));
        } else if (test.isTest()) {
            passed++;
        }
    }

    private boolean report() {
        boolean complete = passed == EXPECTED_PASSES && skipped.equals(EXPECTED_SKIPS);

        skipped.forEach(name -> System.out.println("Skipped " + name));
        if (!complete)
            System.out.printf("Expected %d to pass, and these skips: %s%n", EXPECTED_PASSES,
                              EXPECTED_SKIPS);
        System.out.printf("kit: %d passed, %d failed, %d skipped%n", passed, failed,
                          skipped.size());
        return complete && failed == 0;
    }

    public static void main(String[] arguments) {
        Kit kit = new Kit();

        LauncherFactory.create().execute(
                LauncherDiscoveryRequestBuilder.request()
                        .selectors(selectClass(Tables.class), selectClass(Views.class))
                        .build(),
                kit);
        System.exit(kit.report() ? 0 : 1);
    }
}
