<?php
// Prints what PHP's debugging functions show, as a JSON list. Its secrets are in APP_*.
$settings = getenv();
$pages = [print_r($settings, true), var_export($settings, true), json_encode($settings), http_build_query($settings)];
foreach ([fn() => var_dump($settings), fn() => phpinfo(INFO_ENVIRONMENT | INFO_CONFIGURATION)] as $show) {
    ob_start();
    $show();
    $pages[] = ob_get_clean();
}
$pages[] = htmlspecialchars((string) new RuntimeException('refused ' . json_encode($settings)));
echo json_encode($pages);
